import { expect, test } from "vitest";
import { commitTemplateFault } from "../../src/flux/commit-template.js";
import { behavioursOf } from "../../src/flux/versions/behaviours.js";
import { memoryFile } from "../../src/lib/git/tree.js";
import { markersIn } from "../../src/rules/effect/image-marker-ignored/markers.js";
import { object, yaml } from "../support/fleet.js";
import { review, unit } from "./scenes.js";

const marker = (reference) => `# {"$imagepolicy": "${reference}"}`;

test.each([
  [`image: a/b:1 ${marker("ns:web")}`, [undefined]],
  [`image: a/b:1 #{"$imagepolicy":"ns:web"}\r\nother: 1`, [undefined]],
  [`tag: "1" ${marker("ns:web:tag")}`, [undefined]],
  [`images:\n  ${marker("ns:web")}\n  - a/b:1`, [undefined]],
  [`# image: a/b:1 ${marker("ns:web")}`, []],
  ["a: 1 # imagepolicy: see the docs", []],
  ['image: a/b:1 # {"$imagePolicy": "ns:web"}', ["syntax"]],
  ["image: a/b:1 # {'$imagepolicy': 'ns:web'}", ["syntax"]],
  [`image: a/b:1 ${marker("ns:web")} pinned`, ["syntax"]],
  [`image: a/b:1 ${marker("ns/web")}`, ["syntax"]],
  [`tag: v1 ${marker("web:tag")}`, ["syntax"]],
  [`${marker("ns:web")}\nimage: a/b:1`, ["place"]],
  [`image: ${marker("ns:web")}\n  tag: v1`, ["place"]],
  [`patch: |\n  image: a/b:1 ${marker("ns:web")}`, ["place"]],
  [`tag: v1 ${marker("ns:web")}`, ["part"]],
  [`- name: web ${marker("ns:web")}\n  image: a/b:1`, ["part"]],
  [`- name: web ${marker("ns:web:name")}\n  newTag: v1`, [undefined]],
  [`pullPolicy: Always ${marker("ns:web:tag")}`, ["part"]],
  [`repository: a/b ${marker("ns:web")}\ntag: v1`, ["part"]],
  [`repository: a/b ${marker("ns:web:name")}\ntag: v1`, [undefined]],
  [`repository: a/b:1 ${marker("ns:web")}\ntag: ""`, [undefined]],
  [`image: a/b:1 ${marker("ns:web:tag")}`, ["part"]],
])("the markers in %j have the flaws %j", (text, flaws) => {
  expect(markersIn(memoryFile(`${text}\n`)).map(({ flaw }) => flaw?.code)).toEqual(flaws);
});

test.each([
  ["{{ range .Changed.Changes }}{{ .OldValue }} {{ $.AutomationObject.Name }}{{ end }}", undefined],
  ["{{ range .Updated.Images }}{{ . }}{{ end }}", "removed .Updated"],
  ["{{ if .Chagned }}{{ end }}", "only .Changed"],
  ["{{ range .Changed.Changes }}{{ .NewVal }}{{ end }}", "no field .Changed.Changes[].NewVal"],
  ["{{ range .Changed.Changes }}{{ with $.Values }}{{ .team }}{{ end }}{{ .Setter }}{{ end }}", undefined],
  ["{{ with .Changed }}{{ range .Changes }}{{ .Image }}{{ end }}{{ end }}", "no field .Changed.Changes[].Image"],
  ["{{ range $change := .Changed.Changes }}{{ $change.NewValue }}{{ else }}{{ .Values.a }}{{ end }}", undefined],
  ["{{ .AutomationObject.Kind }}", "no field .AutomationObject.Kind"],
  ["{{ now }}", "function now"],
  ["{{ range .Changed.Changes }}", "does not parse"],
])("the commit template %j fails with %j", (template, fault) => {
  expect(commitTemplateFault(template, behavioursOf(null))).toEqual(fault && expect.stringContaining(fault));
});

const API = "image.toolkit.fluxcd.io/v1beta2";
const policy = (id) =>
  object(API, "ImagePolicy", id, {
    spec: { imageRepositoryRef: { name: "web" }, policy: { semver: { range: "1.x" } } },
  });
const automation = (path) =>
  object(API, "ImageUpdateAutomation", "flux-system/images", {
    spec: {
      interval: "1m",
      sourceRef: { kind: "GitRepository", name: "flux-system" },
      git: { commit: { author: { email: "a@example.com" } } },
      update: { path },
    },
  });
const settings = (...references) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: images, namespace: shop }\ndata:\n${references.map((each, index) => `  i${index}: a/b:1 ${marker(each)}\n`).join("")}`;
const messagesOf = ({ findings }) =>
  findings.flatMap(({ rule, message }) => (rule === "image-marker-ignored" ? message : [])).sort();
const IMAGES = "clusters/production/images.yaml";

test("reports a policy that the change deletes or that no automation sees, and not an old mistake", async () => {
  const kept = [automation("./shop"), policy("flux-system/web"), policy("shop/db")];
  const old = ["flux-system:web", "flux-system:gone", "flux-system:never"];
  const report = await review(
    { ...unit("shop", []), [IMAGES]: yaml(...kept, policy("flux-system/gone")), "shop/images.yaml": settings(...old) },
    { [IMAGES]: yaml(...kept), "shop/images.yaml": settings(...old, "shop:db") },
  );
  expect(messagesOf(report)).toEqual([
    expect.stringMatching(/flux-system:gone .* no cluster has/),
    expect.stringMatching(/shop:db .* no ImageUpdateAutomation sees/),
  ]);
});

test("reports an update path that the change moves away", async () => {
  const text = settings("flux-system:web");
  const report = await review(
    {
      ...unit("shop", []),
      [IMAGES]: yaml(automation("./shop/old"), policy("flux-system/web")),
      "shop/old/images.yaml": text,
    },
    { "shop/old/images.yaml": null, "shop/new/images.yaml": text },
  );
  expect(messagesOf(report)).toEqual([expect.stringContaining("./shop/old does not exist")]);
});
