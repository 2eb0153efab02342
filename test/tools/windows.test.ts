// What differs on Windows, imitated by scripts around the real programs.
import { describe, expect, test } from "vitest";
import { build } from "../../src/app/commands/build/build.js";
import { fleet, object, yaml } from "../support/fleet.js";
import { createRepository, findingsOf } from "../support/repository.js";
import { wrapTool } from "../support/wrapped-tool.js";

const withBackslashes = (lines: string) => String.raw`"$REAL" "$@" | sed -E '/${lines}/s,/,\\,g'`;

describe.skipIf(process.platform === "win32")("as on Windows", () => {
  test("a finding has its line when kustomize's origins have backslashes", async () => {
    wrapTool("kustomize", withBackslashes("^      path: "));
    const broken = yaml(object("v1", "ConfigMap", "a"));
    const report = await createRepository(fleet()).write({ "apps/more/a.yaml": broken }).check();
    expect(findingsOf(report)).toEqual(["namespace-missing apps/more/a.yaml:4"]);
  });

  test("a finding has its template when helm's sources have backslashes", async () => {
    wrapTool("helm", withBackslashes("^# Source: "));
    const report = await createRepository(fleet())
      .write({ "charts/web/templates/nameless.yaml": "apiVersion: v1\nkind: ConfigMap\n" })
      .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
      .check();
    expect(findingsOf(report)).toEqual(["render-failed charts/web/templates/nameless.yaml:1"]);
  });

  test("thousands of APIs fit the command line, and the chart sees those that it asks for", async () => {
    wrapTool("helm", `[ "$(echo "$@" | wc -c)" -le 32767 ] && exec "$REAL" "$@"`);
    const apiVersions = Array.from({ length: 3000 }, (_, index) => `g${index}.example.com/v1/Kind${index}`);
    const has = (api: string) => `"{{ .Capabilities.APIVersions.Has "${api}" }}"`;
    const { root } = createRepository({
      ...fleet(),
      ".prefluxrc": yaml({ clusters: { production: { path: "clusters/production", apiVersions } } }),
      "charts/web/templates/apis.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: apis}
data: {served: ${has("g999.example.com/v1/Kind999")}, absent: ${has("g999.example.com/v2/Kind999")}}
`,
    });
    const { objects } = await build({ repo: root, offline: true, charts: true });
    expect(objects.flatMap(({ object }) => object.data ?? [])).toEqual([{ served: "true", absent: "false" }]);
  });
});
