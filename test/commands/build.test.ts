import { describe, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { build } from "../../src/app/commands/build/build.js";
import { terminalSafe } from "../../src/report/safe-text.js";
import { formatBuiltObjects } from "../../src/report/terminal/build.js";
import { configMap, fleet, kustomization, secret, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

const run = (repository, options = {}) => build({ repo: repository.root, offline: true, ...options });
const namesOf = (report) => report.objects.map(({ object }) => `${object.kind} ${object.metadata.name}`);

const SECRET_TEMPLATE = `apiVersion: v1
kind: Secret
metadata:
  name: web
data:
  dsn: {{ .Values.dsn | b64enc }}
`;

describe("build", () => {
  test("prints each object with its owner's labels and name", async () => {
    const { stdout, stderr, exitCode } = await createRepository(fleet()).cli(["build", "apps", "--offline"]);
    expect([stderr, exitCode]).toEqual(["", 0]);
    expect(stdout).toContain("# cluster production, Kustomization flux-system/apps\n");
    const labels = {
      "kustomize.toolkit.fluxcd.io/name": "apps",
      "kustomize.toolkit.fluxcd.io/namespace": "flux-system",
    };
    expect(parseAllDocuments(stdout).map((each) => each.toJS().metadata.labels)).toEqual([labels, labels]);
  });

  test("a release's name selects it, and --charts adds what it renders", async () => {
    const repository = createRepository(fleet());
    expect(namesOf(await run(repository, { name: "apps/web" }))).toEqual(["HelmRelease web"]);
    const report = await run(repository, { name: "web", charts: true });
    expect(namesOf(report)).toEqual(["HelmRelease web", "Deployment web"]);
    expect(report.objects[1].object.metadata).toEqual({
      name: "web",
      namespace: "apps",
      labels: { "helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": "apps" },
    });
  });

  test("an unknown name gets the nearest", async () => {
    await expect(run(createRepository(fleet()), { name: "wbe" })).rejects.toMatchObject({
      nextStep: "Did you mean apps/web?",
    });
  });

  test.each([false, true])("hides Secrets, and values that a chart writes into one (charts: %s)", async (charts) => {
    const repository = createRepository({
      ...fleet({ release: { values: { dsn: "postgres://orchid-lantern" } } }),
      "apps/secret.yaml": yaml(secret("apps/login", { word: "tangerine-walrus" })),
      "charts/web/templates/secret.yaml": SECRET_TEMPLATE,
    });
    const text = formatBuiltObjects(await run(repository, { charts }));
    expect(text).toContain("word: <hidden>");
    expect(text).toContain("dsn: <hidden>");
    for (const value of ["tangerine", "orchid", btoa("postgres://orchid-lantern").slice(0, 20)])
      expect(text).not.toContain(value);
    expect(formatBuiltObjects(await run(repository, { charts, showSecrets: true }))).toContain(
      "word: tangerine-walrus",
    );
  });

  test("a failed build goes to stderr and exits 1, while the rest is printed", async () => {
    const repository = createRepository({
      ...fleet(),
      "clusters/production/gone.yaml": yaml(kustomization("gone", "./gone")),
    });
    const { stdout, stderr, exitCode } = await repository.cli(["build", "--offline"]);
    expect(exitCode).toBe(1);
    expect(stderr).toMatch(
      /error: Kustomization flux-system\/gone does not build.*\n {2}--> clusters\/production\/gone.yaml:8/,
    );
    expect(stdout).toContain("kind: HelmRelease");
    expect((await run(repository, { name: "apps" })).failures).toEqual([]);
  });

  test("a failed substitution prints nothing of that Kustomization", async () => {
    const repository = createRepository({
      ...fleet({ apps: { postBuild: { substitute: { A: "a" } } } }),
      "apps/script.yaml": yaml(configMap("apps/script", { run: "${a.b}" })),
    });
    const report = await run(repository, { name: "apps" });
    expect([report.objects, report.failures.map(({ location }) => location)]).toEqual([[], ["apps/script.yaml:7"]]);
  });

  test("text that a terminal or runner would act on is escaped, and reads back the same", () => {
    const data = {
      "::key": "one\n::error::two\n",
      color: "\u001b[31m\u009b\u202e\u{e0041}",
      log: "##[group]",
      path: "\\ud83d\\ude00\u200e",
    };
    const owner = { kind: "Kustomization", namespace: null, name: "a\n::b" };
    const text = formatBuiltObjects({ objects: [{ cluster: "c", owner, object: { data } }] });
    expect(terminalSafe(text)).toBe(text);
    expect(text).toContain("\\U000e0041");
    expect(parse(text)).toEqual({ data });
  });
});
