import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { execaNode } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { exportFlux } from "../support/api-server.js";

test("taking in the export of a known Flux release reproduces the tables byte for byte", async () => {
  const copy = fs.mkdtempSync(path.join(os.tmpdir(), "preflux-tables-"));
  onTestFinished(() => fs.rmSync(copy, { recursive: true }));
  fs.cpSync("schemas/flux", copy, { recursive: true });
  fs.writeFileSync(path.join(copy, "export.yaml"), await exportFlux());
  await execaNode("scripts/add-flux-release.mjs", [path.join(copy, "export.yaml"), "--tables", copy]);
  for (const file of ["releases.json", "schemas.json"])
    expect(fs.readFileSync(path.join(copy, file), "utf8")).toBe(fs.readFileSync(`schemas/flux/${file}`, "utf8"));
});
