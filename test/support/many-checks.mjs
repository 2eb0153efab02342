// Calls check() on new content again and again, and prints the heap's size after each call. Needs --expose-gc.
// Arguments: the bundled index.js, a repository made by fleet(), and the number of calls.
import fs from "node:fs";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const [index, repo, calls] = process.argv.slice(2);
const { check } = await import(pathToFileURL(index));
const original = (name) => fs.readFileSync(path.join(repo, name), "utf8");
const [release, template] = ["apps/web.yaml", "charts/web/templates/deployment.yaml"].map(original);
const write = (name, text) => fs.writeFileSync(path.join(repo, name), text);

for (let call = 0; call < Number(calls); call++) {
  // 200 kB that is built, substituted, and rendered by the chart, so that keeping any copy of it shows.
  const filler = `call${call}-`.padEnd(200_000, "x");
  write("apps/web.yaml", `${release}  values:\n    tag: \${TAG}\n    filler: ${filler}\n`);
  write("charts/web/Chart.yaml", `apiVersion: v2\nname: web\nversion: 1.1.${call}\n`);
  write("charts/web/templates/deployment.yaml", `${template}          args: [{{ .Values.filler }}]\n`);
  const verdict = await check({ repo, offline: true }).then(({ releases }) => releases[0].verdict);
  await setImmediate();
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  console.log(verdict, heapUsed + external);
}
