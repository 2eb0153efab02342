// Real errors of the real kustomize. Most quote their input, here a Secret whose password is hunter2.
import { expect, test } from "vitest";
import { fleet, kustomization, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

const SECRET =
  "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  namespace: apps\nstringData:\n  password: hunter2\n";

/** `text` starts on line 4 of the kustomization file at the Kustomization's path. */
const top = (text: string, more = {}) => ({
  "apps/kustomization.yaml": `resources:\n  - s.yaml\n  - web.yaml\n${text}`,
  "apps/s.yaml": SECRET,
  ...more,
});
/** `text` starts on line 3 of a kustomization file further down, which Flux does not read leniently. */
const nested = (text: string) => ({
  "apps/sub/kustomization.yaml": `resources:\n  - s.yaml\n${text}`,
  "apps/sub/s.yaml": SECRET,
});
/** A sound patch, and then `operation` on line 9. */
const jsonPatch = (operation: string) => `patches:
  - target: {kind: HelmRelease}
    patch: '- {op: add, path: /spec/timeout, value: 1m}'
  - target: {kind: Secret}
    patch: |
      - ${operation}
`;

test.each([
  ["Secret db is defined twice", "apps/t.yaml:4", top("  - t.yaml\n", { "apps/t.yaml": SECRET })],
  [
    "a patch is for Secret dbb, which matches no object",
    "apps/p.yaml:4",
    top("patches:\n  - path: p.yaml\n", { "apps/p.yaml": SECRET.replace("db", "dbb") }),
  ],
  [
    "a patch is for Secret dbb, which matches no object",
    "apps/kustomization.yaml:9",
    top(`patches:\n  - patch: |\n${SECRET.replace("db", "dbb").replace(/^/gm, "      ")}`),
  ],
  [
    "a patch needs /stringData/nope/x, which its target lacks",
    "apps/kustomization.yaml:9",
    top(jsonPatch("{op: replace, path: /stringData/nope/x, value: hunter2}")),
  ],
  [
    "a patch needs /stringData/nope, which its target lacks",
    "apps/kustomization.yaml:9",
    top(jsonPatch("{op: remove, path: /stringData/nope}")),
  ],
  [
    "a patch's test of /stringData/password fails",
    "apps/kustomization.yaml:9",
    top(jsonPatch("{op: test, path: /stringData/password, value: other}")),
  ],
  [
    'a patch has the unknown op "ad"',
    "apps/kustomization.yaml:9",
    top(jsonPatch("{op: ad, path: /a, value: hunter2}")),
  ],
  [
    "a JSON patch has no target",
    "apps/kustomization.yaml:5",
    top("patches:\n  - patch: |\n      - {op: add, path: /a, value: hunter2}\n"),
  ],
  [
    "a patch is neither an object with kind and metadata.name nor a list of JSON operations",
    "apps/kustomization.yaml:5",
    top("patches:\n  - target: {kind: Secret}\n    patch: |\n      stringData:\n        password: hunter2\n"),
  ],
  [
    "a patch is neither an object with kind and metadata.name nor a list of JSON operations",
    "apps/kustomization.yaml:5",
    top("patches:\n  - target: {kind: Secret}\n"),
  ],
  [
    "a patch has both patch and path",
    "apps/kustomization.yaml:5",
    top("patches:\n  - path: s.yaml\n    patch: 'a: hunter2'\n"),
  ],
  [
    "a patch's target is not valid: a selector does not parse",
    "apps/kustomization.yaml:5",
    top("patches:\n  - target: {labelSelector: 'a b c'}\n    path: s.yaml\n"),
  ],
  [
    "a patch's target is not valid: a regular expression does not parse",
    "apps/kustomization.yaml:5",
    top("patches:\n  - target: {name: '*db'}\n    path: s.yaml\n"),
  ],
  [
    "a patch with a target holds more than one document",
    "apps/p.yaml:1",
    top("patches:\n  - target: {kind: Secret}\n    path: p.yaml\n", {
      "apps/p.yaml": `${SECRET}---\n${SECRET.replace("db", "e")}`,
    }),
  ],
  [
    "a generator's literal is not of the form key=value",
    "apps/kustomization.yaml:6",
    top("secretGenerator:\n  - name: g\n    literals: [user=admin1, hunter2]\n"),
  ],
  [
    "the env file e.env is not saved as UTF-8",
    "apps/kustomization.yaml:5",
    top("secretGenerator:\n  - name: g\n    envs: [e.env]\n", {
      "apps/e.env": Buffer.from("A=hunter2\xff\n", "latin1"),
    }),
  ],
  [
    "the generator g has the same key twice",
    "apps/kustomization.yaml:5",
    top("secretGenerator:\n  - name: g\n    envs: [e.env]\n", { "apps/e.env": "hunter2!\nhunter2!\n" }),
  ],
  ["a generator has no name", "apps/kustomization.yaml:5", top("secretGenerator:\n  - literals: [a=hunter2]\n")],
  [
    "the generator of Secret g has none to merge with or replace",
    "apps/kustomization.yaml:5",
    top("secretGenerator:\n  - name: g\n    behavior: merge\n    literals: [a=hunter2]\n"),
  ],
  [
    "the generator of Secret db makes one that exists already",
    "apps/kustomization.yaml:5",
    top("secretGenerator:\n  - name: db\n    namespace: apps\n    literals: [a=hunter2]\n"),
  ],
  ['kustomize knows no field "resourcs"', "apps/sub/kustomization.yaml:4", nested("namespace: a\nresourcs: [x]\n")],
  [
    "newTag holds a number where kustomize expects text",
    "apps/sub/kustomization.yaml:5",
    nested("images:\n  - name: a\n    newTag: 1.2\n"),
  ],
  [
    "literals holds an object where kustomize expects text",
    "apps/sub/kustomization.yaml:6",
    nested("secretGenerator:\n  - name: a\n    literals:\n      - a: hunter2\n"),
  ],
  [
    "a kustomization file's apiVersion for Kustomization should be kustomize.config.k8s.io/v1beta1",
    "apps/sub/kustomization.yaml:3",
    nested("apiVersion: kustomize.toolkit.fluxcd.io/v1\n"),
  ],
  [
    "kustomization.yaml lists nothing",
    "apps/sub/kustomization.yaml:1",
    { "apps/sub/kustomization.yaml": "# nothing\n" },
  ],
  ["it uses helmCharts, which Flux does not run", "apps/kustomization.yaml:5", top("helmCharts:\n  - name: a\n")],
  [
    "replicas names nope, which is no workload of this build",
    "apps/kustomization.yaml:5",
    top("replicas:\n  - name: nope\n    count: 2\n"),
  ],
  [
    "the source of a replacement has no field stringData.nope",
    "apps/kustomization.yaml:5",
    top(
      "replacements:\n  - source: {kind: Secret, fieldPath: stringData.nope}\n    targets: [{select: {kind: HelmRelease}, fieldPaths: [spec.a]}]\n",
    ),
  ],
  [
    "the target of a replacement has no field spec.a",
    "apps/kustomization.yaml:6",
    top(
      "replacements:\n  - source: {kind: Secret, fieldPath: stringData.password}\n    targets: [{select: {kind: HelmRelease}, fieldPaths: [spec.a]}]\n",
    ),
  ],
  [
    "a replacement's options.index 4 is past the end of its value",
    "apps/kustomization.yaml:5",
    top(
      "replacements:\n  - source: {kind: Secret, fieldPath: stringData.password, options: {delimiter: /, index: 4}}\n    targets: [{select: {kind: HelmRelease}, fieldPaths: [spec.interval]}]\n",
    ),
  ],
  [
    "the source of a replacement matches no object",
    "apps/kustomization.yaml:5",
    top(
      "replacements:\n  - source: {kind: Nope}\n    targets: [{select: {kind: HelmRelease}, fieldPaths: [spec.interval]}]\n",
    ),
  ],
  [
    "the var A refers to no field of an object in this build",
    "apps/kustomization.yaml:5",
    top("vars:\n  - name: A\n    objref: {kind: Service, name: x, apiVersion: v1}\n"),
  ],
  [
    "the key 9000 in apps/s.yaml is not a string",
    "apps/s.yaml:8",
    top("", { "apps/s.yaml": `${SECRET}  9000: hunter2\n` }),
  ],
  ['the key "password" is repeated', "apps/s.yaml:8", top("", { "apps/s.yaml": `${SECRET}  password: hunter2\n` })],
  ["tabs are not allowed as indentation", "apps/s.yaml:8", top("", { "apps/s.yaml": `${SECRET}\tb: hunter2\n` })],
  [
    "an alias refers to no anchor before it in this document",
    "apps/s.yaml:8",
    top("", { "apps/s.yaml": `${SECRET}  b: *hunter2\n` }),
  ],
  [
    "plain value cannot start with reserved character",
    "apps/s.yaml:8",
    top("", { "apps/s.yaml": `${SECRET}  b: @hunter2\n` }),
  ],
  ["the value is not a valid !!int", "apps/s.yaml:8", top("", { "apps/s.yaml": `${SECRET}  b: !!int hunter2\n` })],
  ["could not resolve tag", "apps/s.yaml:8", top("", { "apps/s.yaml": `${SECRET}  b: !hunter2!a b\n` })],
  [
    "block scalar header includes extra characters",
    "apps/s.yaml:8",
    top("", { "apps/s.yaml": `${SECRET}  b: |hunter2\n` }),
  ],
  ["it holds the control character U+0001", "apps/s.yaml:8", top("", { "apps/s.yaml": `${SECRET}  b: hunter2\x01\n` })],
  [
    "it is not saved as UTF-8",
    "apps/s.yaml:8",
    top("", { "apps/s.yaml": Buffer.from(`${SECRET}# caf\xe9\n`, "latin1") }),
  ],
  [
    "apps/s.yaml holds YAML that is not a Kubernetes object: it has no metadata.name",
    "apps/s.yaml:1",
    top("", { "apps/s.yaml": SECRET.replace("  name: db\n", "") }),
  ],
  [
    "metadata.annotations of Secret db has the wrong form",
    "apps/s.yaml:6",
    top("", { "apps/s.yaml": SECRET.replace("stringData", "  annotations: hello\nstringData") }),
  ],
  [
    "Secret db is defined twice",
    "apps/t.yaml:4",
    top("  - t.yaml\nnamespace: z\n", { "apps/t.yaml": SECRET.replace("apps", "b") }),
  ],
  [
    "external plugins disabled; unable to load external plugin 'Foo'",
    "apps/t.yaml:1",
    top("transformers: [t.yaml]\n", {
      "apps/t.yaml": "apiVersion: x.example.com/v1\nkind: Foo\nmetadata: {name: a}\npassword: hunter2\n",
    }),
  ],
  [
    "literals holds an object where kustomize expects a list",
    "apps/t.yaml:1",
    top("generators: [t.yaml]\n", {
      "apps/t.yaml": "apiVersion: builtin\nkind: SecretGenerator\nmetadata: {name: a}\nliterals: {password: hunter2}\n",
    }),
  ],
  [
    "wrong node kind: expected MappingNode but got SequenceNode",
    "apps/p.yaml:1",
    top("patches:\n  - path: p.yaml\n", { "apps/p.yaml": SECRET.replace("  password", "  - password") }),
  ],
  [
    "unknown patch strategy 'remove'",
    "apps/p.yaml:1",
    top("patches:\n  - path: p.yaml\n", { "apps/p.yaml": `${SECRET}  $patch: remove\n` }),
  ],
  [
    "unknown patch strategy 'drop'",
    "apps/sub/kustomization.yaml:5",
    nested(
      `patches:\n${["", "$patch: drop", ""].map((more) => `  - patch: ${JSON.stringify(SECRET.replace("hunter2", "x") + more)}\n`).join("")}`,
    ),
  ],
  ['knows no field "patchs"', "apps/sub/kustomization.yaml:3", nested("patchs:\n  - path: s.yaml\n")],
  ['knows no field "name"', "apps/sub/kustomization.yaml:5", nested("images:\n  - name: web\nname: shop\n")],
  [
    "a patch is for Secret e, which matches no object",
    "apps/p.yaml:4",
    top("patchesStrategicMerge: [p.yaml]\n", { "apps/p.yaml": SECRET.replace("db", "e") }),
  ],
  [
    "a patch needs /x, which its target lacks",
    "clusters/production/apps.yaml:14",
    {
      "apps/s.yaml": SECRET,
      "clusters/production/apps.yaml": yaml(
        kustomization("apps", "./apps", {
          patches: [{ target: { kind: "Secret" }, patch: "- {op: remove, path: /x}" }],
        }),
      ),
    },
  ],
])("%s at %s", async (cause, span, files) => {
  const report = await createRepository(fleet()).write(files).check();
  const errors = report.findings.filter(({ severity }) => severity === "error");
  expect(errors.map(({ message, locations: [first] }) => [message, `${first.file}:${first.line}`])).toEqual([
    [expect.stringContaining(cause), span],
  ]);
  expect(errors[0].message.length).toBeLessThan(160);
  expect(JSON.stringify(report)).not.toContain("hunter2");
});
