import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { HELM_PINS, installedPath, KUSTOMIZE_PIN } from "../../src/lib/tools/pins.js";
import { scratchDirectory, TestRepository } from "../support/repository.js";

describe("tools install", () => {
  test("refuses when offline", async () => {
    const { exitCode, stderr } = await new TestRepository(scratchDirectory()).cli(["tools", "install", "--offline"]);
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("nothing is installed when offline")]);
  });

  test.skipIf(process.platform === "win32")("needs no repository, and keeps what the cache has", async () => {
    const cache = scratchDirectory();
    const commands = [KUSTOMIZE_PIN, HELM_PINS[3], HELM_PINS[4]].map((pin) => {
      const command = installedPath(cache, pin);
      fs.mkdirSync(path.dirname(command), { recursive: true });
      fs.writeFileSync(command, `#!/bin/sh\necho v${pin.version}\n`, { mode: 0o755 });
      return command;
    });
    const outside = new TestRepository(scratchDirectory());
    const { stdout } = await outside.cli(["tools", "install", "--format", "json"], {
      env: { PREFLUX_CACHE_DIR: cache },
    });
    expect(JSON.parse(stdout).tools.map(({ command }) => command)).toEqual(commands);
  });
});
