import { describe, expect, test } from "vitest";
import { upgrade } from "../../src/app/commands/upgrade/upgrade.js";
import { bootstrap, configMap, fleet, helmRelease, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository, findingsOf } from "../support/repository.js";

const COMPONENTS = "clusters/production/flux-system/gotk-components.yaml";

async function plan(files, to, options = {}) {
  const report = await upgrade({ repo: createRepository(files).root, offline: true, to, ...options });
  const [cluster] = report.upgrades;
  const commands = cluster.steps.flatMap((step) => step.commands);
  return { ...cluster, commands, found: findingsOf(report), notes: report.notes };
}

describe("upgrade", () => {
  test("an API that the target lacks blocks it, until it is migrated", async () => {
    const repository = createRepository(fleet({ release: { apiVersion: "v2beta2" } }));
    const blocked = await repository.cli(["upgrade", "--to", "2.8", "--offline"]);
    expect(blocked.exitCode).toBe(1);
    expect(blocked.stdout).toMatch(
      /apps\/web.yaml:1[\s\S]*preflux fix --all --flux-version 2.6.4[\s\S]*flux migrate[\s\S]*Move Flux to 2.8/,
    );
    repository.replace("apps/web.yaml", "v2beta2", "v2");
    expect((await repository.cli(["upgrade", "--to", "2.8", "--offline"])).exitCode).toBe(0);
  });

  test("bootstrapped clusters with the same steps are printed once", async () => {
    const repository = createRepository({ ...bootstrap("east"), ...bootstrap("west") });
    const { stdout } = await repository.cli(["upgrade", "--to", "2.8", "--offline"]);
    expect(stdout.match(/Move Flux to 2.8/g)).toHaveLength(1);
  });

  test("the command that migrates does not speak for a cluster on another version", async () => {
    const files = {
      ...fleet({ flux: "2.0.1", release: { apiVersion: "v2beta1" } }),
      ...bootstrap("edge", "2.6.4"),
      "clusters/edge/apps.yaml": yaml(kustomization("apps", "./apps")),
    };
    for (const options of [{}, { clusters: ["edge"] }])
      expect((await plan(files, "2.9", options)).commands).toContain(
        "preflux fix --all --flux-version 2.6.4 --cluster edge",
      );
  });

  test("it has the formats of check", async () => {
    const repository = createRepository(fleet({ release: { apiVersion: "v2beta2" } }));
    const as = async (format) =>
      (await repository.cli(["upgrade", "--to", "2.8", "--offline", "--format", format])).stdout;
    expect(await as("markdown")).toMatch(
      /^### preflux: 1 blocker.*api-not-served.*Flux 2.6.4 to 2.8.*\n {3}flux migrate\n/s,
    );
    expect(JSON.parse(await as("sarif")).runs[0].results).toMatchObject([{ ruleId: "api-not-served" }]);
    expect(await as("github")).toMatch(/^::error file=apps\/web.yaml,line=1/);
  });

  test("strict substitution and an old Kubernetes block, and an unrelated error does not", async () => {
    const files = {
      ...fleet({ apps: { postBuild: { substitute: { A: "a" } } } }),
      "apps/settings.yaml": yaml(configMap("apps/settings", { text: "x${MISSING}" }), configMap("homeless", {})),
    };
    const strict = await plan(files, "2.9", { kubeVersion: "1.31" });
    expect(strict.found.sort()).toEqual(["kubernetes-unsupported", "variable-undefined apps/settings.yaml:7"]);
    const lenient = await plan(files, "2.8");
    expect([lenient.found, lenient.notes]).toEqual([[], [expect.stringContaining("whatever the version")]]);
  });

  test("from before 2.2 it stops on the way, and reconciles in dependsOn order", async () => {
    const old = { apiVersion: "v2beta1" };
    const { stops, commands } = await plan(
      {
        ...fleet({ flux: "2.1.2", release: { ...old, dependsOn: [{ name: "zdb" }] } }),
        "apps/z.yaml": yaml(helmRelease("apps/zdb", old), helmRelease("apps/paused", { ...old, suspend: true })),
      },
      "2.9",
    );
    expect(stops).toEqual(["2.6"]);
    expect(commands).toEqual([
      "preflux audit",
      "flux check",
      "flux reconcile helmrelease zdb -n apps",
      "flux reconcile helmrelease web -n apps",
      "preflux fix --all --flux-version 2.6",
      "flux migrate",
      "flux check",
    ]);
  });

  test.each([
    ["2.1.2", ["--flux-version 2.1.2 --to 2.6", "--flux-version 2.6"]],
    ["2.2.3", ["--flux-version 2.2.3 --to 2.7", "--flux-version 2.7"]],
  ])("from %s, the fixes that it prints clear each move in turn", async (flux, flags) => {
    const release = { apiVersion: "v2beta1", chart: { valuesFile: "charts/web/values.yaml" } };
    const repository = createRepository(fleet({ flux, release }));
    const ask = (to, fluxVersion) => upgrade({ repo: repository.root, offline: true, to, fluxVersion });
    const [{ steps, stops }] = (await ask("2.9", flux)).upgrades;
    const fixes = steps.flatMap(({ commands }) => commands).filter((command) => command.startsWith("preflux fix"));
    expect(fixes).toEqual(flags.map((each) => `preflux fix --all ${each}`));
    const route = [flux, ...stops, "2.9"];
    for (const [index, command] of fixes.entries()) {
      expect((await repository.cli([...command.split(" ").slice(1), "--offline"])).exitCode).toBe(0);
      expect(findingsOf(await ask(route[index + 1], route[index]))).toEqual([]);
    }
  });

  test("a directory with no Flux objects is no pass", async () => {
    const files = { "plain/settings.yaml": yaml(configMap("apps/settings", {})) };
    await expect(plan(files, "2.9", { paths: ["plain"] })).rejects.toThrow("no Flux objects found");
  });

  test("a variable in Flux's own CRD blocks only 2.9.0, whose CRDs do not opt out of substitution", async () => {
    const crd = object(
      "apiextensions.k8s.io/v1",
      "CustomResourceDefinition",
      "kustomizations.kustomize.toolkit.fluxcd.io",
      {
        metadata: { annotations: { description: "such as ${var}" } },
      },
    );
    const files = {
      ...fleet(),
      "clusters/production/crds.yaml": yaml(kustomization("crds", "./crds", { postBuild: { substitute: { A: "a" } } })),
      "crds/crd.yaml": yaml(crd),
    };
    expect((await plan(files, "2.9.0")).found).toEqual(["variable-undefined crds/crd.yaml:6"]);
    expect((await plan(files, "2.9")).found).toEqual([]);
  });

  test("the same version needs no steps", async () => {
    expect(await plan(fleet(), "2.6")).toMatchObject({ direction: "same", steps: [], changes: [], found: [] });
  });

  test("a downgrade is blocked by APIs that are too new, which fix does not undo", async () => {
    const { direction, found, commands } = await plan(fleet(), "2.2");
    expect([direction, found]).toEqual(["downgrade", ["api-not-served apps/web.yaml:1"]]);
    expect(commands.join()).not.toMatch(/fix|migrate/);
  });

  test("an unknown version still has blockers, and is asked for", async () => {
    const files = { ...fleet({ release: { apiVersion: "v2beta2" } }), [COMPONENTS]: "" };
    const { direction, found, commands } = await plan(files, "2.9");
    expect([direction, found, commands[0]]).toEqual(["unknown", ["api-not-served apps/web.yaml:1"], "flux version"]);
  });

  test("a target past the tables is judged as the newest, and a bad one is refused", async () => {
    const { found, notes } = await plan(fleet({ release: { apiVersion: "v2beta2" } }), "2.99");
    expect([found, notes]).toEqual([
      ["api-not-served apps/web.yaml:1"],
      [expect.stringContaining("checked 2.99 as that")],
    ]);
    await expect(plan(fleet(), "latest")).rejects.toThrow('--to "latest" is not a Flux version');
    await expect(plan(fleet(), "0.1")).rejects.toThrow("older than any Flux");
  });
});

describe("the flux-upgrade notice", () => {
  const notesOf = async (from, to, release = {}) => {
    const repository = createRepository(fleet({ flux: from, release })).replace(COMPONENTS, from, to);
    return (await repository.check()).findings.find(({ rule }) => rule === "flux-upgrade").notes;
  };

  test("lists the releases and the breaking changes of each step", async () => {
    const notes = (await notesOf("2.3.0", "2.8.8")).join("\n");
    expect(notes).toMatch(/^upgrade to 2.7 first[\s\S]*flux migrate[\s\S]*2.4: .*\(apps\/web\)\n2.8: .*kstatus/);
  });

  test("points at the remote resource that moves", async () => {
    const file = "clusters/production/flux-system/kustomization.yaml";
    const repository = createRepository({
      ...fleet(),
      [COMPONENTS]: "",
      [file]: "resources:\n  - gotk-sync.yaml\n  - github.com/fluxcd/flux2/manifests/install?ref=v2.6.4\n",
    });
    expect(findingsOf(await repository.replace(file, "2.6.4", "2.7.5").check())).toContain(`flux-upgrade ${file}:3`);
  });

  test("has nothing to add for a harmless patch release", async () => {
    expect(await notesOf("2.6.3", "2.6.4", { chart: { reconcileStrategy: "Revision" } })).toEqual([]);
  });
});
