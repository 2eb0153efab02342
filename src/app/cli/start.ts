#!/usr/bin/env node
// A file of its own, because an old Node refuses the imports of the rest before it runs a line of it.
import crypto from "node:crypto";
import manifest from "../../../package.json" with { type: "json" };

// The newest part of Node that preflux uses.
if (typeof crypto.hash === "function") await import("./launch.js");
else {
  process.stderr.write(
    `error: preflux needs Node ${manifest.engines.node.replace(">=", "")} or later, and this is Node ${process.versions.node}\n` +
      "  Install a newer Node. For a pre-commit hook, set its language_version.\n",
  );
  process.exitCode = 2;
}
