import { plainEntriesOf } from "../../cluster/config-data.js";
import type { AppliedObject, Cluster } from "../../cluster/model.js";
import { lazy } from "../../core/collections.js";
import { sha256 } from "../../core/digest.js";
import { type FieldPath, isObject, leavesOf } from "../../core/json.js";
import { hasCiphertext, isSecret, type KubeObject } from "../../core/kube-object.js";
import type { Render } from "../../helm/rendering/render.js";
import { RANDOM } from "../../helm/rendering/variation.js";
import { readableDocuments } from "../../yaml/parse.js";
import { pathsIntoSecrets, writtenAt } from "./templates.js";

export const HIDDEN = "<hidden>";
/** Stands for a secret inside a diff that is being made. Equal secrets get equal tokens, so edits still show. */
export const TOKEN = /\uE000[0-9a-f]{12}\uE001/g;
export const SENSITIVE_KEY =
  /(pass(word|wd|phrase)?|token|secret|(api|access|secret|private|encryption)[_-]?key|credentials?)$/i;

/** Whether a value's key is one such as `password`, and not one such as `existingSecret`, which only names an object. */
export function isNamedLikeSecret(path: FieldPath): boolean {
  const key = String(path.findLast((step) => typeof step === "string"));
  return SENSITIVE_KEY.test(key) && !/existing/i.test(key);
}

export function tokenFor(secret: string): string {
  return `\uE000${sha256(secret).slice(0, 12)}\uE001`;
}

export function isToken(text: string): boolean {
  return text.length > 0 && text.replace(TOKEN, "") === "";
}

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const SHORTEST = 4;
/** Longer secrets are looked for one by one, since a regular expression has a size limit. */
const LONGEST_IN_PATTERN = 200;

/** The base64 inside a text, such as the login in a Docker configuration, decoded. */
function decodedParts(text: string): string[] {
  const decoded = (text.match(/[A-Za-z0-9+/]{8,}/g) ?? []).map((part) => Buffer.from(part, "base64").toString());
  return decoded.filter((part) => !part.includes("\uFFFD"));
}

/** Whether a Secret's text holds a value by more than chance, as a long text holds any common word. */
function holds(text: string, value: string | number | boolean, isSensitive: boolean): boolean {
  const written = String(value);
  const isTelling = isSensitive || written.length >= 12 || /^(?=.*\d)(?=.*[a-z]).{6}/i.test(written);
  // Helm prints a large number from YAML with an exponent.
  const printed = typeof value === "number" ? value.toExponential().replace(/e\+(\d)$/, "e+0$1") : written;
  return (isTelling || !text.includes("\n")) && (text.includes(written) || text.includes(printed));
}

/** The values of Secrets, to be kept out of every text that preflux gives. */
export class Secrets {
  private readonly values = new Set<string>();
  /** Names of objects and clusters, which a report has to show even if a Secret repeats them. */
  private readonly names = new Set<string>();
  private readonly pending: Cluster[] = [];
  private matcher: { pattern: RegExp | undefined; long: string[] } | undefined;

  addCluster(cluster: Cluster): void {
    this.pending.push(cluster);
    this.matcher = undefined;
  }

  /** What a chart writes into a Secret, and the release's values that ended up there. */
  addRender({ objects = [], request, failure }: Render): void {
    const { release, chart } = request;
    const texts = objects
      .filter(isSecret)
      .flatMap(plainEntriesOf)
      .map(({ text }) => text);
    for (const { name } of objects) this.names.add(name);
    for (const text of texts) this.add(text);
    if (texts.length === 0 && !failure) return;
    // No output shows a value that is hashed on its way, or any value of a chart that fails.
    for (const path of pathsIntoSecrets(chart)) for (const text of writtenAt(release, chart, path)) this.add(text);
    if (failure) return;

    const contents = [...texts, ...texts.flatMap(decodedParts)];
    const elsewhere = lazy(() => JSON.stringify(objects.flatMap((object) => (isSecret(object) ? [] : object.body))));
    const layers = [
      { values: request.values, isOwn: true },
      ...chart.defaults.map(({ values, file }) => ({ values, isOwn: file.repoPath !== undefined })),
    ];
    for (const { values, isOwn } of layers) {
      for (const [path, value] of leavesOf(values)) {
        if (typeof value === "object" || String(value).length < SHORTEST) continue;
        const isSensitive = isNamedLikeSecret(path);
        const isWritten = contents.some((text) => holds(text, value, isSensitive));
        // A password that shows in no other object most likely goes into the Secret through a helper.
        if (!isWritten && !(isOwn && isSensitive && !elsewhere().includes(String(value)))) continue;
        for (const written of [String(value), ...writtenAt(release, chart, path)]) this.add(written);
      }
    }
  }

  add(value: string, shortest = SHORTEST): void {
    const text = value.trim();
    if (text.length < shortest || /^(true|false|null|none)$/i.test(text) || text === RANDOM || /^\$\{\w+\}$/.test(text))
      return;
    for (const form of new Set([value, text]))
      this.values.add(form).add(Buffer.from(form).toString("base64").replace(/=+$/, ""));
    this.matcher = undefined;
  }

  /** The text with a token in place of each secret. */
  cover(text: string): string {
    const { pattern, long } = this.compiled();
    let covered = text;
    for (const secret of long) covered = covered.replaceAll(secret, tokenFor);
    return pattern ? covered.replace(pattern, tokenFor) : covered;
  }

  hide(text: string): string {
    return this.cover(text).replace(TOKEN, HIDDEN);
  }

  private addSecret(secret: KubeObject): void {
    for (const { text } of plainEntriesOf(secret)) {
      if (hasCiphertext(text)) continue;
      this.add(text);
      if (!/[\n:=]/.test(text)) continue;
      const maps = readableDocuments(text, "text").filter(({ value }) => isObject(value));
      const parts =
        maps.length > 0
          ? maps.flatMap(({ value }) => [...leavesOf(value)].map(([, leaf]) => leaf))
          : text.split("\n").map((line) => line.replace(/^\s*[\w.-]+\s*[:=]\s*/, ""));
      for (const part of parts) if (typeof part === "string") this.add(part);
    }
  }

  /** A password that is substituted into a longer text of a Secret is secret by itself too. */
  private addVariablesOf({ uses, applierId }: AppliedObject, { appliers }: Cluster): void {
    for (const { name } of uses.filter((use) => SENSITIVE_KEY.test(use.name)))
      this.add(appliers.get(applierId)?.variables?.values.get(name)?.text ?? "");
  }

  private compiled(): NonNullable<Secrets["matcher"]> {
    for (const cluster of this.pending.splice(0)) {
      for (const name of [
        cluster.entry.name,
        ...cluster.index.all.flatMap((object) => [object.name, object.namespace ?? ""]),
      ])
        this.names.add(name);
      for (const secret of cluster.index.all.filter(isSecret)) {
        this.addSecret(secret);
        this.addVariablesOf(secret, cluster);
      }
    }
    if (this.matcher) return this.matcher;
    const all = [...this.values].filter((value) => !this.names.has(value)).sort((a, b) => b.length - a.length);
    // A short secret inside a longer word is chance, and hiding it there would give it away.
    const parts = all
      .filter((value) => value.length <= LONGEST_IN_PATTERN)
      .map((value) =>
        value.length < 8 ? `(?<![A-Za-z0-9\uE000])${escaped(value)}(?![A-Za-z0-9\uE001])` : escaped(value),
      );
    this.matcher = {
      pattern: parts.length > 0 ? new RegExp(parts.join("|"), "g") : undefined,
      long: all.filter((value) => value.length > LONGEST_IN_PATTERN),
    };
    return this.matcher;
  }
}
