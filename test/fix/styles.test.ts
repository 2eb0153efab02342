import fc from "fast-check";
import { expect, it } from "vitest";
import { Document, isScalar, parseAllDocuments, visit } from "yaml";
import { configMap, fleet, helmRelease, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";
import { fixOnce, HELM, reasonsOf } from "./fixing.js";

const style = fc.record({
  indent: fc.constantFrom(2, 4),
  indentSeq: fc.boolean(),
  collectionStyle: fc.constantFrom("block", "block", "flow"),
  defaultStringType: fc.constantFrom("PLAIN", "QUOTE_SINGLE", "QUOTE_DOUBLE"),
  defaultKeyType: fc.constantFrom("PLAIN", "QUOTE_DOUBLE"),
  lineWidth: fc.constantFrom(0, 70),
  script: fc.constantFrom("run", "run\nit", "run\nit\n", "run\nit\n\n\n"),
  blockType: fc.constantFrom("BLOCK_LITERAL", "BLOCK_FOLDED"),
  hasComments: fc.boolean(),
  lineEnd: fc.constantFrom("\n", "\r\n"),
  bom: fc.constantFrom("", "\uFEFF"),
  lead: fc.constantFrom("", "---\n", "# first\n---\n"),
  ending: fc.constantFrom("newline", "none", "none", "document"),
});

/** An object that `body` holds twice becomes an anchor and an alias. Each comment names the value beside it. */
function written(body, { script, blockType, hasComments, lineEnd, bom, lead, ending, ...options }, next = "") {
  const document = new Document(body);
  visit(document, (key, node) => {
    if (!isScalar(node) || key === "key") return;
    if (node.value === script) node.type = options.collectionStyle === "block" ? blockType : "QUOTE_DOUBLE";
    else if (hasComments && /^[a-z0-9.]+$/.test(node.value)) node.comment = ` is ${node.value}`;
  });
  const text = document.toString({ ...options, doubleQuotedAsJSON: true });
  const ended = ending === "none" ? text.slice(0, -1) : text + (ending === "document" ? next : "");
  return bom + (lead + ended).replaceAll("\n", lineEnd);
}

function commentedLines(text) {
  return text
    .split(/\r?\n/)
    .filter((line) => line.includes("#"))
    .map((line) => line.replace(/,(?= #)/, ""));
}

it("every repair changes only its own field, in any YAML style", async () => {
  const styles = fc.sample(style, { seed: 11, numRuns: 24 });
  const shared = { size: "big" };
  const filesOf = (stage: "base" | "head") =>
    Object.fromEntries(
      styles.flatMap((each, index) => {
        const values = { first: shared, second: shared, script: each.script };
        const next = `---\n${yaml(configMap(`apps/next${index}`, {}))}`;
        const moved = helmRelease(`apps/moved${index}`, {
          targetNamespace: stage === "base" ? undefined : "apps",
          values,
        });
        const old = helmRelease(`apps/old${index}`, { apiVersion: stage === "head" ? "v2beta2" : "v2", values });
        old.spec.chart.spec.valuesFiles = stage === "head" ? undefined : ["charts/web/values.yaml"];
        old.spec.chart.spec.valuesFile = stage === "head" ? "charts/web/values.yaml" : undefined;
        const list = { resources: ["old.yaml", "moved.yaml"], commonAnnotations: { script: each.script } };
        return [
          [`apps/${index}/moved.yaml`, written(moved, each, next)],
          [`apps/${index}/old.yaml`, written(old, each)],
          [`apps/${index}/kustomization.yaml`, written(list, each)],
          ...(stage === "base" ? [] : [[`apps/${index}/new.yaml`, yaml(configMap(`apps/new${index}`, {}))]]),
        ];
      }),
    );
  const head = filesOf("head");
  const repository = createRepository({ ...fleet(), ...filesOf("base") }).write(head);
  const build = async () =>
    parseAllDocuments((await repository.cli(["build", "apps", "--offline"])).stdout).map((each) => each.toJS());
  const before = await build();

  const result = await fixOnce(repository);
  expect(reasonsOf(result)).toEqual([]);
  expect(result.files).toHaveLength(3 * styles.length);

  // The real kustomize reads the files, so this does not depend on the parser that the edits use.
  const expected = before.map((each) => {
    const [, name, index] = /^(\D+)(\d*)$/.exec(each.metadata.name);
    if (name === "moved") each.spec.releaseName = `moved${index}`;
    if (name !== "old") return each;
    const { valuesFile, ...chart } = each.spec.chart.spec;
    each.spec.chart.spec = { ...chart, valuesFiles: [valuesFile] };
    return { ...each, apiVersion: `${HELM}/v2` };
  });
  const after = await build();
  const isNew = ({ metadata }) => metadata.name.startsWith("new");
  expect(after.filter(isNew)).toHaveLength(styles.length);
  expect(after.filter((each) => !isNew(each))).toEqual(expect.arrayContaining(expected));
  expect(after).toHaveLength(expected.length + styles.length);

  const encodingOf = (text) => [text.startsWith("\uFEFF"), /(?<!\r)\n/.test(text), text.endsWith("\n")];
  for (const file of result.files) {
    expect(commentedLines(repository.read(file)), file).toEqual(commentedLines(head[file]));
    expect(encodingOf(repository.read(file)), file).toEqual(encodingOf(head[file]));
  }
}, 180_000);
