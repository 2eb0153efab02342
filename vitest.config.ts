import { defineConfig } from "vitest/config";

// Most tests start real git, helm and kustomize processes, so the limit only catches hangs.
const timeouts = { testTimeout: 180_000, hookTimeout: 300_000 };

export default defineConfig({
  test: {
    globalSetup: ["test/setup-tools.ts"],
    // Tests mostly wait for their children, so no core is kept free for the runner.
    maxWorkers: "100%",
    projects: [
      { test: { name: "unit", include: ["test/**/*.test.ts"], exclude: ["test/system/**"], ...timeouts } },
      { test: { name: "system", include: ["test/system/**/*.test.ts"], ...timeouts } },
    ],
  },
});
