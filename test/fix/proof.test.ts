import { describe, expect, it } from "vitest";
import { configMap, fleet, kustomization, object, secret, yaml } from "../support/fleet.js";
import { createRepository, findingsOf } from "../support/repository.js";
import { fixIn, fixOnce, reasonsOf, release } from "./fixing.js";

const LIST = "apps/kustomization.yaml";
const WEB = "apps/web.yaml";
const QUEUE = yaml(configMap("apps/queue", {}));

/** A change that adds apps/queue.yaml and does not list it. */
const forgotten = (listing, manifest = QUEUE, files = {}) =>
  createRepository({ ...fleet(), [LIST]: listing, ...files }).write({ "apps/queue.yaml": manifest });

async function expectRefusal(repository, reason, options = {}) {
  const before = repository.git("diff");
  const result = await fixIn(repository, options);
  expect([result.files, reasonsOf(result)]).toEqual([[], [expect.stringMatching(reason)]]);
  expect(repository.git("diff")).toBe(before);
}

describe("listing a file", () => {
  it("uses the key as it is spelled", async () => {
    const repository = forgotten("Resources:\n  - namespace.yaml\n  - web.yaml\n");
    expect(findingsOf((await fixOnce(repository)).remaining)).toEqual([]);
    expect(repository.read(LIST)).toBe("Resources:\n  - namespace.yaml\n  - queue.yaml\n  - web.yaml\n");
  });

  it("is not offered when the entry is commented out", async () => {
    const { files, remaining } = await fixIn(forgotten("resources:\n- web.yaml\n#- ./queue.yaml\n"));
    expect([files, remaining.findings]).toMatchObject([
      [],
      [{ fixable: false, message: expect.stringContaining("is commented out") }],
    ]);
  });

  it("is refused when a comment names the file", async () => {
    const listing = 'resources: [\n  web.yaml,\n  # "queue.yaml", later\n]\n';
    await expectRefusal(forgotten(listing), /a comment in apps\/kustomization.yaml names queue.yaml/);
  });

  it("is not stopped by a comment about another file", async () => {
    expect((await fixIn(forgotten("resources:\n- web.yaml\n# - old-queue.yaml\n"))).files).toEqual([LIST]);
  });

  it("is refused for a Secret in plain text", async () => {
    const manifest = `${QUEUE}---\n${yaml(secret("apps/queue", { pin: "hunter2" }))}`;
    await expectRefusal(forgotten("resources: [web.yaml]\n", manifest), /holds a Secret in plain text/);
  });

  it("is refused when another object would change", async () => {
    const repository = forgotten("resources: [web.yaml]\n", yaml(configMap("flux-system/queue", { SIZE: "big" })), {
      "clusters/production/jobs.yaml": yaml(
        kustomization("jobs", "./jobs", {
          postBuild: { substitute: { A: "a" }, substituteFrom: [{ kind: "ConfigMap", name: "queue", optional: true }] },
        }),
      ),
      "jobs/size.yaml": yaml(configMap("apps/size", { size: `\${SIZE:=small}` })),
    });
    await expectRefusal(repository, /would also change data.size of ConfigMap apps\/size/);
  });

  it("is refused when it causes a warning that no other repair removes", async () => {
    const manifest = release("v2beta1", "queue").replace("# keep", "").replace("apiVersion:", "apiVersion: &api");
    const repository = forgotten("resources: [web.yaml]\n", `${manifest}  values: {api: *api}\n`, {
      "charts/web/templates/NOTES.txt": "{{ .Values.api }}\n",
    });
    await expectRefusal(repository, /^file-not-applied: it would cause a new warning, api-deprecated/);
  });

  it("brings in what a listed Kustomization applies", async () => {
    const repository = forgotten("resources: [web.yaml]\n", yaml(kustomization("jobs", "./jobs")), {
      "jobs/namespace.yaml": yaml(object("v1", "Namespace", "jobs")),
    });
    expect((await fixOnce(repository)).files).toEqual([LIST]);
  });
});

describe("an alias of the edited value", () => {
  it("stops a new requestedAt", async () => {
    const annotated = (force) =>
      `${release("v2").replace("spec:", `  annotations:\n    reconcile.fluxcd.io/requestedAt: &at one\n    reconcile.fluxcd.io/forceAt: ${force}\nspec:`)}  values: {tag: *at}\n`;
    const repository = createRepository({ ...fleet(), [WEB]: annotated("one") }).write({ [WEB]: annotated("two") });
    await expectRefusal(repository, /also change spec.values.tag in apps\/web.yaml, probably through a YAML alias/);
  });

  it("is updated if it is the target of another patch", async () => {
    const listing = (version) => `resources: [web.yaml]
patches:
  - target: &web {kind: HelmRelease, name: web, version: ${version}}
    patch: "- {op: add, path: /spec/maxHistory, value: 3}"
  - target: *web
    patch: "- {op: add, path: /spec/timeout, value: 3m}"
`;
    const repository = createRepository({ ...fleet(), [LIST]: listing("v2beta1") });
    await fixOnce(repository, { all: true });
    expect(repository.read(LIST)).toBe(listing("v2"));
  });

  it("stops a new version in the target of a patch", async () => {
    const listing = `resources: [web.yaml]
patches:
  - target: {kind: HelmRelease, name: web, version: &old v2beta1}
    patch: '[{"op": "add", "path": "/spec/maxHistory", "value": 3}]'
commonAnnotations: {was: *old}
`;
    await expectRefusal(createRepository({ ...fleet(), [LIST]: listing }), /change commonAnnotations.was/, {
      all: true,
    });
  });
});

it("a patch in a Flux Kustomization gets the version of its object", async () => {
  const patches = (version) => [
    { target: { kind: "HelmRelease", name: "web", version }, patch: "- {op: add, path: /spec/maxHistory, value: 3}" },
  ];
  const repository = createRepository(fleet({ apps: { patches: patches("v2beta1") } }));
  await fixOnce(repository, { all: true });
  expect(repository.read("clusters/production/apps.yaml")).toBe(
    yaml(kustomization("apps", "./apps", { patches: patches("v2") })),
  );
});
