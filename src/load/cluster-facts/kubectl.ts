// Reads from an API server through the user's kubectl, so that every kind of kubeconfig and exec plugin works.

import { existsSync, realpathSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import pLimit from "p-limit";
import { lazy } from "../../lib/collections.js";
import { orUndefined, PrefluxError } from "../../lib/errors.js";
import { type RunResult, run } from "../../lib/host/process.js";
import { findOnPath, isExecutable } from "../../lib/host/programs.js";
import { isObject, type Json, type JsonObject, listAt, stringAt } from "../../lib/json.js";
import { LIMITS } from "../../lib/limits.js";
import { pathInside } from "../config/config-source.js";
import type { Revisions } from "../revisions/revisions.js";

export type Refusal = "forbidden" | "not-found";

const CALLS_AT_ONCE = 4;
const REFUSALS: Readonly<Record<string, Refusal>> = { Forbidden: "forbidden", NotFound: "not-found" };

function findKubectl(): string {
  const given = process.env.PREFLUX_KUBECTL;
  if (given && !isExecutable(resolve(given)))
    throw new PrefluxError(`PREFLUX_KUBECTL is ${given}, which cannot be run`, "Correct the path, or unset it.");
  const found = given ? resolve(given) : findOnPath("kubectl")[0];
  if (found) return found;
  throw new PrefluxError("--context needs kubectl, which is not on PATH", "Install it, or set PREFLUX_KUBECTL.");
}

/** A kubeconfig can name a program to run, so one that a change could have written is refused. */
function kubeconfigOutside({ root, base, head }: Revisions): string | undefined {
  const files = (process.env.KUBECONFIG ?? "")
    .split(delimiter)
    .filter(Boolean)
    .map((file) => resolve(file));
  // In CI the home directory may be the checkout.
  const read = files.length > 0 ? files : [join(homedir(), ".kube", "config")];
  const spellings = [...read, ...read.filter((file) => existsSync(file)).map((file) => realpathSync(file))];
  const tracked = spellings
    .flatMap((file) => pathInside(root, file) ?? [])
    .find((path) => [head.tree, base?.tree].some((tree) => tree?.files.has(path) || tree?.linkAt(path)));
  if (tracked === undefined) return files.join(delimiter) || undefined;
  throw new PrefluxError(
    `the kubeconfig ${tracked} is part of the repository that is being checked`,
    "Use a kubeconfig that is outside the repository, or that Git ignores.",
  );
}

/** An exec plugin's own words come first, and kubectl's advice on installing one comes after an empty line. */
function causeIn(stderr: string): string {
  const [first = ""] = stderr.replace(/^[IWE]\d{4} .*\n/gm, "").split(/\n\s*\n/);
  return first.split("\n").slice(-3).join("; ") || "kubectl failed";
}

/** One context of the user's kubeconfig. Every request is a GET, and no response is cached. */
export class Kubectl {
  private readonly command = findKubectl();
  private readonly kubeconfig: string | undefined;
  private readonly queue = pLimit(CALLS_AT_ONCE);

  constructor(
    readonly context: string,
    revisions: Revisions,
  ) {
    this.kubeconfig = kubeconfigOutside(revisions);
  }

  private run(...args: string[]): Promise<RunResult> {
    const options = { cwd: tmpdir(), env: { KUBECONFIG: this.kubeconfig }, maxOutputBytes: LIMITS.clusterPageBytes };
    return this.queue(() => run(this.command, [`--context=${this.context}`, ...args], options));
  }

  /** The namespace that the kubeconfig gives the context, if any. */
  readonly namespace = lazy(async (): Promise<string | undefined> => {
    const { stdout } = await this.run(
      "config",
      "view",
      "--minify",
      "--output=jsonpath={.contexts[0].context.namespace}",
    );
    return stdout.toString().trim() || undefined;
  });

  /** Throws `PrefluxError` for any failure other than a refusal. */
  async get(path: string): Promise<JsonObject | Refusal> {
    const { ok, stdout, stderr } = await this.run(
      `--request-timeout=${LIMITS.clusterSeconds}s`,
      "get",
      `--raw=${path}`,
    );
    if (!ok) {
      const refusal = REFUSALS[/^Error from server \((Forbidden|NotFound)\)/m.exec(stderr)?.[1] ?? ""];
      if (refusal) return refusal;
      throw this.failure(causeIn(stderr));
    }
    // The parser's error would quote the response, which may hold a Secret.
    const body = orUndefined((): Json => JSON.parse(stdout.toString()));
    if (isObject(body)) return body;
    throw this.failure(`the answer to ${path} is not a JSON object`);
  }

  /** Lists a page at a time. Only what `keep` returns for an item outlives its page. */
  async list<Item>(
    path: string,
    query: Readonly<Record<string, string>>,
    keep: (item: JsonObject) => Item,
  ): Promise<Item[] | Refusal> {
    const items: Item[] = [];
    let token: string | undefined;
    do {
      const page = await this.get(`${path}?${new URLSearchParams({ ...query, ...(token && { continue: token }) })}`);
      if (typeof page === "string") return page;
      items.push(...listAt(page, "items").filter(isObject).map(keep));
      token = stringAt(page, "metadata", "continue");
    } while (token);
    return items;
  }

  failure(cause: string): PrefluxError {
    return new PrefluxError(
      `cannot read the cluster of the context ${this.context}: ${cause}`,
      "Check the context with `kubectl config get-contexts`, and that kubectl can reach it and log in.",
    );
  }
}
