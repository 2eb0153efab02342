// A finding is fixable only if `preflux fix` then makes it go away.
import { expect, test } from "vitest";
import { bootstrap, configMap, fleet, gitRepository, helmRelease, kustomization, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";
import { alarmsOf } from "./scenes.js";

const release = (spec) => ({ "apps/web.yaml": yaml(helmRelease("apps/web", spec)) });
const requesting = (tokens) => {
  const entries = Object.entries(tokens).map(([name, token]) => [`reconcile.fluxcd.io/${name}`, token]);
  return release({ metadata: { annotations: Object.fromEntries(entries) } });
};
const listing = (more = {}) => ({
  "apps/kustomization.yaml": yaml({ resources: ["namespace.yaml", "web.yaml"], ...more }),
});
const patching = (target) => {
  const patch = '[{"op": "add", "path": "/spec/timeout", "value": "9m"}]';
  return listing({ patches: [{ target: { kind: "HelmRelease", name: "web", ...target }, patch }] });
};
const changed = (files, change) => createRepository({ ...fleet(), ...files }).write(change);
const fixableOf = ({ findings }) =>
  findings.flatMap(({ rule, severity, fixable }) => (severity === "notice" ? [] : [[rule, fixable]]));

test.each([
  ["release-reinstall", {}, release({ targetNamespace: "apps" })],
  ["release-reinstall", release({ releaseName: "site" }), release({})],
  [
    "patch-matches-nothing",
    { ...release({ apiVersion: "v2beta2" }), ...patching({ version: "v2beta2" }) },
    release({}),
  ],
  ["file-not-applied", listing(), { "apps/settings.yaml": yaml(configMap("apps/settings", {})) }],
  ["force-ignored", {}, requesting({ forceAt: "2", resetAt: "2" })],
  ["force-ignored", requesting({ requestedAt: "1" }), requesting({ requestedAt: "1", resetAt: "2" })],
  ["api-deprecated", {}, release({ apiVersion: "v2beta2" })],
  ["api-not-served", { ...bootstrap("production", "2.2.3"), ...release({ apiVersion: "v2beta2" }) }, release({})],
])("fix repairs %s (%#)", async (rule, files, change) => {
  const repository = changed(files, change);
  expect(fixableOf(await repository.check())).toEqual([[rule, true]]);
  await repository.cli(["fix", "--offline"]);
  expect(alarmsOf(await repository.check())).toEqual([]);
});

test.each([
  ["a release name that was written out", "release-reinstall", {}, release({ releaseName: "site" })],
  ["a move to another namespace", "release-reinstall", {}, release({ targetNamespace: "shop" })],
  [
    "a target that is wrong in more than its version",
    "patch-matches-nothing",
    {},
    patching({ name: "site", version: "v1" }),
  ],
  ["a file that may be a patch", "file-not-applied", listing(), { "apps/more.yaml": yaml(helmRelease("apps/web")) }],
  ["two different tokens", "force-ignored", {}, requesting({ forceAt: "1", resetAt: "2" })],
  ["a spent token", "force-ignored", requesting({ requestedAt: "1" }), requesting({ requestedAt: "1", forceAt: "1" })],
  ["an API that never existed", "api-not-served", {}, release({ apiVersion: "v3" })],
])("no repair is promised for %s", async (_, rule, files, change) => {
  expect(fixableOf(await changed(files, change).check())).toEqual([[rule, false]]);
});

test("no migration is promised for an object that is read at another ref", async () => {
  const repository = createRepository({
    ...fleet(),
    "old/web.yaml": yaml(helmRelease("old/web", { apiVersion: "v2beta2" })),
  });
  repository.git("tag", "v1");
  const pinned = kustomization("old", "./old", { sourceRef: { kind: "GitRepository", name: "v1" } });
  repository.write({ "clusters/production/old.yaml": yaml(gitRepository("v1", { ref: { tag: "v1" } }), pinned) });
  expect(fixableOf(await repository.check())).toEqual([["api-deprecated", false]]);
});

test("no release name is pinned in a manifest that another release shares under another name", async () => {
  const overlay = (name, spec) => ({
    [`clusters/production/${name}.yaml`]: yaml(
      kustomization(name, "./shared", {
        targetNamespace: name,
        patches: [
          { target: { kind: "HelmRelease" }, patch: yaml({ kind: "HelmRelease", metadata: { name: "web" }, spec }) },
        ],
      }),
    ),
  });
  const files = {
    "shared/web.yaml": yaml(helmRelease("web")),
    ...overlay("one", {}),
    ...overlay("two", { targetNamespace: "two" }),
  };
  const report = await changed(files, overlay("one", { targetNamespace: "one" })).check();
  expect(fixableOf(report)).toEqual([["release-reinstall", false]]);
});
