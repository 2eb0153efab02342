import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { parseChartVersion } from "../../src/lib/semver.js";

export const HELM = process.env.PREFLUX_HELM || "helm";

export async function versionOf(helm) {
  const { stdout } = await execa(helm, ["version", "--template", "{{.Version}}"]);
  const { major, digits } = parseChartVersion(stdout);
  return { major, version: digits.join(".") };
}

async function writeChart(directory, { name, values, subcharts }) {
  const dependencies = subcharts
    .filter(({ unlisted }) => !unlisted)
    .map(({ name, condition, tags }) => ({ name, version: "1.0.0", condition, tags }));
  const metadata = { apiVersion: "v2", name, version: "1.0.0", ...(dependencies.length > 0 && { dependencies }) };
  await mkdir(join(directory, "templates"), { recursive: true });
  await writeFile(join(directory, "Chart.yaml"), JSON.stringify(metadata));
  await writeFile(join(directory, "values.yaml"), JSON.stringify(values));
  for (const subchart of subcharts) await writeChart(join(directory, "charts", subchart.name), subchart);
}

/** What a template renders in the chart, or Helm's error. */
export async function renderWithHelm(helm, chart, template, valuesFiles, flags = []) {
  const manifest = `{{ define "text" }}${template}{{ end }}\nseen: {{ include "text" . | b64enc }}\n`;
  const directory = await mkdtemp(join(tmpdir(), "preflux-values-"));
  try {
    await writeChart(join(directory, "chart"), chart);
    await writeFile(join(directory, "chart", "templates", "values.yaml"), manifest);
    for (const [index, values] of valuesFiles.entries()) {
      await writeFile(join(directory, `${index}.yaml`), JSON.stringify(values));
    }
    const files = valuesFiles.map((_, index) => `--values=${index}.yaml`);
    const run = await execa(helm, ["template", "./chart", ...files, ...flags], { cwd: directory, reject: false });
    if (run.failed) return { error: run.stderr || run.message };
    return { text: Buffer.from(/^seen: (.*)$/m.exec(run.stdout)[1], "base64").toString() };
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

/** What the chart's templates see as `.Values`, or Helm's error. */
export async function valuesFromHelm(helm, chart, valuesFiles, flags = []) {
  const { text, error } = await renderWithHelm(helm, chart, "{{ toJson .Values }}", valuesFiles, flags);
  return error ? { error } : { values: JSON.parse(text) };
}
