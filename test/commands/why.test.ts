import path from "node:path";
import { expect, test } from "vitest";
import { why } from "../../src/app/commands/why/why.js";
import { formatWhy } from "../../src/report/terminal/inventory/why.js";
import { colorsFor } from "../../src/report/terminal/parts.js";
import { ENVIRONMENTS } from "../support/environments.js";
import { deployment, fleet, object, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

function asker() {
  const { root } = createRepository(ENVIRONMENTS);
  return (subject, { from = "", ...options } = {}) =>
    why({ repo: path.join(root, from), offline: true, subject, ...options });
}
const STAGING = { clusters: ["staging"] };
const names = (objects) => objects.map(({ kind, name }) => `${kind} ${name}`);

test("follows an object through Kustomizations, components and patches", async () => {
  const ask = asker();
  const report = await ask("deployment/apps/worker");
  expect(report.appliedBy).toEqual(["production", "staging"]);
  const { through, listedAt, objects } = report.uses[1];
  expect(through.map(({ subject }) => subject)).toEqual([
    "Kustomization flux-system/flux-system",
    "Kustomization flux-system/apps",
  ]);
  expect(listedAt.map(({ location }) => location)).toEqual([
    "apps/staging/kustomization.yaml:2",
    "apps/base/kustomization.yaml:3",
  ]);
  expect(objects[0].changes).toMatchObject([
    { by: "patch", component: "apps/debug", fields: ["spec.replicas"] },
    { by: "transformer", fields: ["spec.template.spec.containers[0].image"] },
  ]);
  expect(formatWhy(report, colorsFor(false))).toContain("changed by  a patch of the Component apps/debug");

  const neededBy = async (subject) => names((await ask(subject, STAGING)).uses[0].objects[0].dependents);
  expect(await neededBy("Secret/apps/login")).toEqual(["Deployment worker", "HelmRelease web"]);
  expect(await neededBy("HelmRelease/apps/web")).toEqual(["HelmRelease db"]);
  expect(await neededBy("Namespace/apps")).toContain("Deployment worker");
  expect((await ask("Deployment/apps/web", STAGING)).uses[0].through.at(-1).subject).toBe("HelmRelease apps/web");
});

test("says what a file or directory is to each cluster", async () => {
  const ask = asker();
  const use = async (subject, options = {}) => {
    const [{ roles, objects, notes }] = (await ask(subject, { ...STAGING, ...options })).uses;
    return [roles.join(), ...names(objects), ...notes];
  };
  expect(await use("web.yaml", { from: "apps/staging" })).toEqual(["patch", "HelmRelease web"]);
  expect(await use("apps/staging/flags.env")).toEqual(["data", expect.stringMatching(/^ConfigMap flags-/)]);
  expect(await use("charts/web/templates/deployment.yaml")).toEqual([
    "chart",
    "Deployment web",
    expect.stringContaining("new version"),
  ]);
  expect((await use("charts/web/values.yaml"))[0]).toBe("values");
  expect(await use("charts/web/values-old.yaml")).toContain("it is not among this release's values files");
  expect(await ask("apps/debug/")).toMatchObject({
    type: "directory",
    notAppliedBy: ["production"],
    uses: [{ roles: ["component"], objects: [{ name: "worker" }] }],
  });
});

test("says why nothing applies it, and suggests a name for a wrong one", async () => {
  const ask = asker();
  const reason = "the entry at apps/base/kustomization.yaml:4 is commented out";
  expect(await ask("apps/base/paused/release.yaml", STAGING)).toMatchObject({ appliedBy: [], reason });
  expect((await ask("HelmRelease/apps/paused", STAGING)).unapplied).toMatchObject([{ reason }]);
  expect(names((await ask("Secret/apps/by-hand", STAGING)).dependents)).toEqual(["Deployment worker"]);
  const advice = (subject) => ask(subject, STAGING).catch(({ nextStep }) => nextStep);
  expect(await advice("Deployment/apps/wroker")).toContain("Did you mean Deployment/apps/worker?");
  expect(await advice("apps/base/wrker.yaml")).toContain("Did you mean apps/base/worker.yaml?");
});

test("with --cluster, says nothing of the clusters that were left out", async () => {
  const ask = asker();
  expect(await ask("ks/apps", STAGING)).toMatchObject({ appliedBy: ["staging"], unapplied: [] });
  const { reason } = await ask("apps/production/own.yaml", STAGING);
  expect(reason).toBe("nothing that staging applies includes clusters/production");
  expect(formatWhy(await ask("apps", STAGING), colorsFor(false))).toContain("These are not applied by staging.");
});

test("knows the Secret that a controller creates, and what needs it", async () => {
  const { root } = createRepository({
    ...fleet(),
    "apps/login.yaml": yaml(
      object("external-secrets.io/v1", "ExternalSecret", "apps/vault", { spec: { target: { name: "login" } } }),
      deployment("apps/worker", { envFrom: [{ secretRef: { name: "login" } }] }),
    ),
  });
  const secret = await why({ repo: root, offline: true, subject: "Secret/apps/login" });
  expect(secret.reason).toBe("a controller creates it for ExternalSecret apps/vault (apps/login.yaml:8)");
  expect(names(secret.dependents)).toEqual(["Deployment worker"]);
  const { uses } = await why({ repo: root, offline: true, subject: "ExternalSecret/vault" });
  expect(names(uses[0].objects[0].dependents)).toEqual(["Deployment worker"]);
});
