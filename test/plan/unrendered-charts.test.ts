import { describe, expect, test } from "vitest";
import { CHART, configMap, fleet, yaml } from "../support/fleet.js";
import { fleetFromHelmRepository, fleetFromOciRepository } from "../support/published.js";
import { createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const METADATA = "charts/web/Chart.yaml";
const TEMPLATE = "charts/web/templates/deployment.yaml";
const REMOTE = "dependencies: [{ name: queue, version: 1.0.0, repository: https://charts.example.com }]\n";

describe("an unbumped edit to a chart whose dependency cannot be fetched", () => {
  const files = { ...fleet(), [METADATA]: CHART[METADATA] + REMOTE };

  test.each([
    [METADATA, "description: A shop\n", undefined],
    [METADATA, "appVersion: two\n", "ignored"],
    [TEMPLATE, "# A note.\n{{- /* Another,\non two lines. */}}\n", undefined],
    [TEMPLATE, "          # perhaps a line of a script\n", "ignored"],
    [TEMPLATE, '# {{ fail "no" }}\n', "ignored"],
  ])("%s gets %j", async (file, text, verdict) => {
    expect(verdictsOf(await createRepository(files).append(file, text).check())["apps/web"]).toBe(verdict);
  });

  test("counts a description that a template prints", async () => {
    const about = {
      "charts/web/templates/about.yaml": yaml(configMap("about", { it: "is {{ .Chart.Description }}" })),
    };
    const report = await createRepository({ ...files, ...about })
      .append(METADATA, "description: A shop\n")
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "ignored" });
  });

  test("is only the lock file's fault if that overrides it", async () => {
    const repository = createRepository({ ...files, "charts/web/Chart.lock": REMOTE });
    const report = await repository.replace(METADATA, "queue, version: 1", "queue, version: 2").check();
    expect(findingsOf(report)).toEqual([`chart-lock-stale ${METADATA}:4`]);
  });
});

test.each([
  ["env/live.yaml", "fail"],
  ["values-large.yaml", "upgrade"],
])("a published chart that is not cached, with the values file %s", async (path, verdict) => {
  const at = (chart) => fleetFromHelmRepository({ url: "https://charts.example.com" }, { version: "1.0.0", ...chart });
  const repository = createRepository({ ...at({}), "env/live.yaml": "tag: two\n" });
  expect(verdictsOf(await repository.write(at({ valuesFiles: [path] })).check())).toEqual({ "apps/web": verdict });
});

test.each([
  ['(include "outer" .)', "unknown"],
  [".Values.absent", "fail"],
])("a chart with lookup in a helper, which requires %s", async (operand, verdict) => {
  const helpers = [
    '{{ define "inner" }}{{ with lookup "v1" "Secret" "a" "b" }}found{{ end }}{{ end }}',
    '{{ define "outer" }}{{ include "inner" . }}{{ end }}',
  ];
  const repository = createRepository({ ...fleet(), "charts/web/templates/_helpers.tpl": helpers.join("\n") });
  repository.append(TEMPLATE, `# {{ required "needed" ${operand} }}\n`).replace(METADATA, "1.0.0", "1.0.1");
  expect(verdictsOf(await repository.check())).toEqual({ "apps/web": verdict });
});

test("a new digest written after an OCI tag is an upgrade", async () => {
  const at = (digit: string) =>
    fleetFromOciRepository({ url: "oci://registry.example.com/web", ref: { tag: `1.0.0@sha256:${digit.repeat(64)}` } });
  expect(verdictsOf(await createRepository(at("1")).write(at("2")).check())).toEqual({ "apps/web": "upgrade" });
});
