import { describe, expect, test } from "vitest";
import {
  bootstrap,
  CHART,
  configMap,
  fleet,
  helmRelease,
  kustomization,
  object,
  secret,
  yaml,
} from "../support/fleet.js";
import { NEW_TAG } from "../support/published.js";
import { changedLines, createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const VALUES = "charts/web/values.yaml";
const TEMPLATE = "charts/web/templates/deployment.yaml";
const editTag = (repository) => repository.replace(VALUES, "tag: one", "tag: two");
const bump = (repository, to = "1.0.1") => repository.replace("charts/web/Chart.yaml", "1.0.0", to);
const withValuesFiles = (spec = {}) => ({
  ...fleet({ release: { chart: { valuesFiles: [VALUES, "env/live.yaml"] }, ...spec } }),
  "env/live.yaml": "tag: one\n",
});

describe("an edit without a bump", () => {
  test("is ignored, with the lines that will not deploy and the fix", async () => {
    const report = await editTag(createRepository(fleet())).check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "ignored" });
    expect(report.releases[0].diff).toBeNull();
    expect(changedLines(report.releases[0].ignoredDiff)).toEqual(NEW_TAG);
    expect(report.findings).toMatchObject([
      {
        rule: "chart-edit-ignored",
        fixable: true,
        help: "set version to 1.0.1, or use reconcileStrategy: Revision",
        locations: [
          { file: VALUES, line: 2, column: 6 },
          { file: "charts/web/Chart.yaml", line: 3, column: 10 },
        ],
      },
    ]);
  });

  test("is not sent to Revision when a label would carry its suffix", async () => {
    const labelled = createRepository(fleet()).replace(
      TEMPLATE,
      "spec:",
      "  labels: { version: {{ .Chart.Version | quote }} }\nspec:",
    );
    bump(labelled).commit();
    expect((await editTag(labelled).check()).findings[0].help).toBe("set version to 1.0.2");
  });

  test("is one finding for all the releases and clusters that lose it", async () => {
    const repository = createRepository({
      ...fleet(),
      ...bootstrap("staging", "2.8.8"),
      "clusters/staging/apps.yaml": yaml(kustomization("apps", "./apps")),
      "apps/outlet.yaml": yaml(helmRelease("apps/outlet")),
    });
    const { findings, releases } = await editTag(repository).check();
    expect(releases.map(({ verdict }) => verdict)).toEqual(Array(4).fill("ignored"));
    expect(findings).toMatchObject([
      { message: "Flux will not deploy this edit to apps/outlet and apps/web", clusters: ["production", "staging"] },
    ]);
  });

  test.each([
    ["a README", { "charts/web/README.md": "Hello\n" }],
    ["a comment", { [VALUES]: `# Defaults\n${CHART[VALUES]}` }],
    ["line ends", { [TEMPLATE]: CHART[TEMPLATE].replaceAll("\n", "\r\n") }],
    [
      "a file that .helmignore leaves out",
      { "charts/web/.helmignore": "*.bak\n", "charts/web/templates/old.bak": "{{ broken" },
    ],
  ])("to %s changes nothing", async (_, files) => {
    const report = await createRepository(fleet()).write(files).check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([{}, []]);
  });

  test("to a value that no template reads needs no bump, and is reported as unused", async () => {
    const report = await createRepository(fleet()).append(VALUES, "unused: 1\n").check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([{}, [`value-unused ${VALUES}:3`]]);
  });

  test("that breaks a template is ignored too, and says what will happen later", async () => {
    const report = await createRepository(fleet()).append(TEMPLATE, "{{ end }}\n").check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "ignored" });
    expect(findingsOf(report)).toEqual([`chart-edit-ignored ${TEMPLATE}:18`]);
    expect(report.findings[0].notes.join()).toContain("when Flux does rebuild the chart, it will fail");
  });

  test("stays out of an upgrade that new values bring", async () => {
    const repository = editTag(createRepository(fleet())).write({
      "apps/web.yaml": yaml(helmRelease("apps/web", { values: { replicas: 3 } })),
    });
    const [release] = (await repository.check()).releases;
    expect(release.verdict).toBe("upgrade");
    expect(changedLines(release.diff)).toEqual(["-replicas: 1", "+replicas: 3"]);
    expect(changedLines(release.ignoredDiff)).toEqual(NEW_TAG);
  });

  test("is unknown where unreadable values may switch it on", async () => {
    const repository = createRepository(fleet({ release: { valuesFrom: [{ kind: "Secret", name: "by-hand" }] } }));
    const template = `{{- if .Values.extra }}\n${yaml(configMap("extra", {}))}{{- end }}\n`;
    const report = await repository.write({ "charts/web/templates/extra.yaml": template }).check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "unknown" });
    expect(report.findings.map(({ rule }) => rule)).toEqual(["not-checked"]);
  });

  test("deploys when the chart's last build failed, since Flux keeps trying", async () => {
    const repository = createRepository({ ...withValuesFiles(), "env/live.yaml": "" }).write({ "env/live.yaml": null });
    bump(repository).commit();
    const report = await repository.write({ "env/live.yaml": "tag: two\n" }).check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "upgrade" });
    expect(report.findings.filter(({ severity }) => severity !== "notice")).toEqual([]);
  });
});

describe("what makes Flux rebuild a chart", () => {
  test.each([
    ["1.0.1", "upgrade"],
    ["0.9.0", "upgrade"],
    ["1.0.0+again", "upgrade"],
  ])("version %s", async (version, verdict) => {
    const [release] = (await bump(editTag(createRepository(fleet())), version).check()).releases;
    expect([release.verdict, changedLines(release.diff), release.ignoredDiff]).toEqual([verdict, NEW_TAG, null]);
  });

  test("not build metadata, which the suffix for valuesFiles overwrites", async () => {
    const repository = bump(createRepository(withValuesFiles()), "1.0.0+again").write({
      "env/live.yaml": "tag: two\n",
    });
    expect(verdictsOf(await repository.check())).toEqual({ "apps/web": "ignored" });
  });

  test.each([
    ["15m", "upgrade"],
    ["600s", "ignored"],
  ])("with valuesFiles, an inherited interval of %s", async (interval, verdict) => {
    const repository = createRepository(withValuesFiles()).write({
      ...withValuesFiles({ interval }),
      "env/live.yaml": "tag: two\n",
    });
    expect(verdictsOf(await repository.check())).toEqual({ "apps/web": verdict });
  });

  test("Revision, on every commit", async () => {
    const repository = createRepository(fleet({ release: { chart: { reconcileStrategy: "Revision" } } }));
    expect((await repository.write({ "notes.txt": "x" }).check()).releases).toMatchObject([
      { verdict: "upgrade", routine: true, diff: null },
    ]);
    const [release] = (await editTag(repository).check()).releases;
    expect([release.routine, changedLines(release.diff)]).toEqual([false, NEW_TAG]);
  });
});

describe("valuesFiles", () => {
  test("replace values.yaml rather than lie over it", async () => {
    const repository = createRepository(fleet()).write({
      "env/live.yaml": "tag: one\n",
      "apps/web.yaml": yaml(helmRelease("apps/web", { chart: { valuesFiles: ["env/live.yaml"] } })),
    });
    expect(changedLines((await repository.check()).releases[0].diff)).toEqual(["-replicas: 1", "+replicas: null"]);
  });

  test.each([
    ["deleted without a bump", (repository) => repository, "ignored"],
    ["deleted with a bump", bump, "fail"],
  ])("%s", async (_, change, verdict) => {
    const report = await change(createRepository(withValuesFiles()).write({ "env/live.yaml": null })).check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([
      { "apps/web": verdict },
      ["values-file-missing apps/web.yaml:17"],
    ]);
  });

  test("that .sourceignore leaves out are missing, and the pattern is shown", async () => {
    const report = await bump(createRepository(withValuesFiles())).write({ ".sourceignore": "/env/\n" }).check();
    expect(findingsOf(report)).toEqual(["values-file-missing .sourceignore:1"]);
  });
});

describe("subcharts", () => {
  const library = {
    "charts/web/Chart.yaml": `${CHART["charts/web/Chart.yaml"]}dependencies:\n  - { name: cache, alias: store, version: 1.x, repository: "file://../cache" }\n`,
    "charts/cache/Chart.yaml": "apiVersion: v2\nname: cache\nversion: 1.2.0\n",
    "charts/cache/values.yaml": "size: small\n",
    "charts/cache/templates/config.yaml":
      "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\ndata:\n  size: {{ .Values.size }}\n",
  };

  test("are frozen with the parent's version, even if bumped themselves", async () => {
    const repository = createRepository({ ...fleet(), ...library }).replace(
      "charts/cache/values.yaml",
      "small",
      "large",
    );
    const report = await repository.replace("charts/cache/Chart.yaml", "1.2.0", "1.3.0").check();
    expect(findingsOf(report)).toEqual(["chart-edit-ignored charts/cache/values.yaml:1"]);
    expect(report.releases[0].ignoredDiff).toContain("--- ConfigMap apps/store");
  });

  test("must meet the parent's constraint", async () => {
    const repository = bump(createRepository({ ...fleet(), ...library })).replace(
      "charts/cache/Chart.yaml",
      "1.2.0",
      "2.0.0",
    );
    const report = await repository.check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([
      { "apps/web": "fail" },
      ["render-failed charts/web/Chart.yaml:5"],
    ]);
  });
});

describe("diffs", () => {
  test("leave out version labels, random values and the time", async () => {
    const noisy = `apiVersion: v1
kind: ConfigMap
metadata:
  name: noisy-{{ randAlpha 8 | lower }}
  labels: { helm.sh/chart: "web-{{ .Chart.Version }}", release: "v{{ .Chart.Version }}" }
data: { id: {{ uuidv4 | quote }}, at: {{ now | date "2006-01-02" | quote }} }
`;
    const repository = createRepository({ ...fleet(), "charts/web/templates/noisy.yaml": noisy });
    const [release] = (await bump(editTag(repository)).check()).releases;
    expect(changedLines(release.diff)).toEqual(NEW_TAG);
    expect(release.images).toEqual([{ before: "registry.example.com/web:one", after: "registry.example.com/web:two" }]);
  });

  test("go by line in a long text, and say where the hunk is", async () => {
    const script = (last) => yaml(configMap("apps/script", { "run.sh": `${"echo\n".repeat(9)}exit ${last}\n` }));
    const report = await createRepository({ ...fleet(), "apps/script.yaml": script(0) })
      .write({ "apps/script.yaml": script(1) })
      .check();
    expect(report.objects[0].diff).toMatch(
      /^--- ConfigMap apps\/script\n\+\+\+ .*\n@@ -10,7 \+10,7 @@ data\.run\.sh\n/,
    );
    expect(changedLines(report.objects[0].diff)).toEqual(["-exit 0", "+exit 1"]);
  });

  test("show what post-renderers make of the chart", async () => {
    const postRenderers = [{ kustomize: { images: [{ name: "registry.example.com/web", newTag: "two" }] } }];
    const report = await createRepository(fleet())
      .write(fleet({ release: { postRenderers } }))
      .check();
    expect(changedLines(report.releases[0].diff)).toEqual(NEW_TAG);
  });

  test("print a large number from a targetPath as the integer that Helm gets", async () => {
    const valuesFrom = [{ kind: "ConfigMap", name: "build", valuesKey: "number", targetPath: "tag" }];
    const files = {
      ...fleet({ release: { valuesFrom } }),
      "apps/build.yaml": yaml(configMap("apps/build", { number: "12345678" })),
    };
    expect((await createRepository(fleet()).write(files).check()).releases[0].diff).toContain("web:12345678\n");
  });

  test("know the cluster's Kubernetes version and the repository's CRDs", async () => {
    const probe = yaml(
      configMap("probe", {
        seen: '{{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }}',
      }),
    );
    const spec = {
      group: "example.com",
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
    };
    const crd = yaml(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", { spec }));
    const repository = bump(createRepository({ ...fleet(), "apps/crd.yaml": crd })).write({
      "charts/web/templates/probe.yaml": probe.replace(/seen: ['"](.*)['"]$/m, "seen: $1"),
    });
    expect((await repository.check({ kubeVersion: "v1.31.2-eks-1" })).releases[0].diff).toContain("seen: 31 true");
  });
});

describe("a render failure", () => {
  const required = '{{ required "set a region" .Values.region }}\n';

  test("points at the template's line", async () => {
    const report = await bump(createRepository(fleet())).append(TEMPLATE, `# ${required}`).check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([
      { "apps/web": "fail" },
      [`render-failed ${TEMPLATE}:18`],
    ]);
  });

  test("includes a repeated key, which Flux's post-renderer refuses though Helm does not", async () => {
    const report = await bump(createRepository(fleet())).append(TEMPLATE, "  replicas: 2\n").check();
    expect(report.findings).toMatchObject([
      { rule: "render-failed", message: expect.stringContaining('"replicas" is repeated') },
    ]);
  });

  test.each([
    [
      "the Kubernetes version",
      {},
      (repository) => repository.append("charts/web/Chart.yaml", 'kubeVersion: ">=1.99.0-0"\n'),
    ],
    [
      "lookup",
      {},
      (repository) => repository.append(TEMPLATE, '# {{ (lookup "v1" "Secret" "apps" "db").data.key }}\n'),
    ],
    [
      "encrypted values",
      { valuesFrom: [{ kind: "Secret", name: "sealed" }] },
      (repository) => repository.append(TEMPLATE, `# ${required}`),
    ],
  ])("is unknown if it hangs on %s", async (_, release, edit) => {
    const sealed = yaml(secret("apps/sealed", { "values.yaml": "ENC[AES256_GCM,data:YQ==,type:str]" }));
    const report = await edit(bump(createRepository({ ...fleet({ release }), "apps/sealed.yaml": sealed }))).check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "unknown" });
    expect(report.findings.map(({ rule }) => rule)).toEqual(["not-checked"]);
  });

  test("comes of a vendor's suffix, unless the constraint admits pre-releases", async () => {
    const repository = bump(createRepository(fleet())).append("charts/web/Chart.yaml", 'kubeVersion: ">=1.30.0"\n');
    const verdict = async () => (await repository.check({ kubeVersion: "v1.32.1-eks-5d6" })).releases[0].verdict;
    expect(await verdict()).toBe("fail");
    repository.replace("charts/web/Chart.yaml", "1.30.0", "1.30.0-0");
    expect(await verdict()).toBe("upgrade");
  });

  test("over a Kubernetes version that is known is certain", async () => {
    const repository = bump(createRepository(fleet())).append("charts/web/Chart.yaml", 'kubeVersion: ">=1.99.0-0"\n');
    expect(findingsOf(await repository.check({ kubeVersion: "1.32" }))).toEqual([
      "render-failed charts/web/Chart.yaml:4",
    ]);
  });
});

test("what is left to chance in a template never makes a comment an edit", async () => {
  const template = `apiVersion: v1
kind: ConfigMap
metadata:
  name: chance
data:
  coin: "{{ randInt 0 2 }}"
  called: {{ keys .Values | join "," }}
  piped: {{ join "," (.Values | keys) }}
  text: {{ "keys | now" | quote }}
`;
  const repository = createRepository(fleet()).write({ "charts/web/templates/chance.yaml": template });
  const report = await repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1").check();
  expect(changedLines(report.releases[0].diff)).toEqual(
    expect.arrayContaining(["+coin: <random>", "+called: replicas,tag", "+piped: replicas,tag", "+text: keys | now"]),
  );
  repository.commit();
  expect((await repository.append("charts/web/templates/chance.yaml", "# A note.\n").check()).releases).toEqual([]);
});

test.each([
  ["2.7.5", {}],
  ["2.9.4", { "apps/web": "ignored" }],
])("a second document in values.yaml, on Flux %s", async (flux, verdicts) => {
  const repository = createRepository(fleet({ flux })).append("charts/web/values.yaml", "---\ntag: two\n");
  expect(verdictsOf(await repository.check())).toEqual(verdicts);
});

test("an unbumped cure says that the release goes on failing", async () => {
  const broken = "charts/web/templates/broken.yaml";
  const repository = createRepository({ ...fleet(), [broken]: "{{ .A.B }}" });
  const [finding] = (await repository.write({ [broken]: null }).check()).findings;
  expect(finding.notes[0]).toMatch(/^the edit fixes a failing chart/);
});
