#!/usr/bin/env node
// This check has its own file, because an old Node fails on the imports of the other files before it runs any code.
import crypto from "node:crypto";
import manifest from "../../../package.json" with { type: "json" };

// `crypto.hash` is the newest Node API that preflux uses.
if (typeof crypto.hash === "function") await import("./launch.js");
else {
  process.stderr.write(
    `error: preflux needs Node ${manifest.engines.node.replace(">=", "")} or later, and this is Node ${process.versions.node}\n` +
      "  Install a newer Node. For a pre-commit hook, set its language_version.\n",
  );
  process.exitCode = 2;
}
