import type { Finding, ObjectResult, ReleaseResult, Report } from "../../src/report/report.js";

export const BASE = "1a2b3c4d".repeat(5);
export const HEAD = "9f8e7d6c".repeat(5);
export const FORMAT_OPTIONS = {
  color: false,
  toolVersion: "1.2.3",
  rules: [
    { id: "build-failed", severity: "error", summary: "A Kustomization does not build" },
    { id: "chart-edit-ignored", severity: "error", summary: "Flux will not ship a chart edit" },
  ],
} as const;

export function imageDiff(name: string, before: string, after: string): string {
  return [
    `--- Deployment apps/${name}`,
    `+++ Deployment apps/${name}`,
    "@@ -18,5 +18,5 @@ spec.template.spec.containers[0]",
    "       containers:",
    `         - name: ${name}`,
    `-          image: registry.example.com/${name}:${before}`,
    `+          image: registry.example.com/${name}:${after}`,
    "           ports:",
    "             - containerPort: 8080",
    "",
  ].join("\n");
}

export function report(fields: Partial<Report> = {}, clusters = ["production", "staging"]): Report {
  return {
    schemaVersion: 1,
    base: BASE,
    head: HEAD,
    scope: "change",
    clusters: clusters.map((name) => ({
      name,
      path: `clusters/${name}`,
      fluxVersion: "2.6.4",
      kubeVersion: null,
      kustomizations: 2,
      helmReleases: 3,
    })),
    releases: [],
    objects: [],
    findings: [],
    skipped: [],
    silenced: 0,
    notes: [],
    policyEdits: [],
    ...fields,
  };
}

export function release(fields: Partial<ReleaseResult> = {}): ReleaseResult {
  const identity = { cluster: "production", namespace: "apps", name: "web" };
  const nothing = { diff: null, ignoredDiff: null, images: [], routine: false, commits: [] };
  return { ...identity, verdict: "upgrade", reason: "its values change", ...nothing, ...fields };
}

export function imageUpgrade(name: string, cluster = "production", to = "1.1.0"): ReleaseResult {
  const images = [{ before: `registry.example.com/${name}:1.0.0`, after: `registry.example.com/${name}:${to}` }];
  return release({ cluster, name, diff: imageDiff(name, "1.0.0", to), images });
}

export function object(fields: Partial<ObjectResult> = {}): ObjectResult {
  const { kind = "ConfigMap", name = "settings" } = fields;
  const diff = `--- ${kind} apps/${name}\n+++ ${kind} apps/${name}\n@@ -1,2 +1,2 @@ data\n data:\n-  mode: a\n+  mode: b\n`;
  return { cluster: "production", kind, namespace: "apps", name, change: "update", diff, images: [], ...fields };
}

export function finding(fields: Partial<Finding> = {}): Finding {
  return {
    rule: "build-failed",
    severity: "error",
    message: "Kustomization flux-system/apps does not build",
    help: "add the file",
    notes: [],
    clusters: ["production"],
    fixable: false,
    accepted: false,
    ignoredDiff: null,
    fingerprint: "0123456789abcdef",
    locations: [
      {
        file: "apps/kustomization.yaml",
        line: 4,
        column: 5,
        endColumn: 13,
        label: "no such file",
        snippet: "  - web.yaml",
      },
    ],
    ...fields,
  };
}

/** An edit to a chart in Git without a new version, on two clusters. */
export function ignoredEditReport(): Report {
  const ignoredDiff = imageDiff("web", "prod-1", "prod-2");
  const reason = "the chart changed but its version did not";
  return report({
    releases: ["production", "staging"].map((cluster) => release({ cluster, verdict: "ignored", reason, ignoredDiff })),
    findings: [
      finding({
        rule: "chart-edit-ignored",
        message: "Flux will not deploy this edit to apps/web",
        help: "set version to 0.1.3",
        notes: ["the edit may deploy later without warning, as part of an unrelated upgrade"],
        clusters: ["production", "staging"],
        fixable: true,
        ignoredDiff,
        locations: [
          {
            file: "charts/web/values-prod.yaml",
            line: 2,
            column: 8,
            endColumn: 14,
            label: "edited, and read through valuesFiles",
            snippet: "  tag: prod-2",
          },
          {
            file: "charts/web/Chart.yaml",
            line: 3,
            column: 10,
            endColumn: 15,
            label: "unchanged, so Flux keeps its stored chart",
            snippet: "version: 0.1.2",
          },
        ],
      }),
    ],
  });
}

/** Many upgrades on three clusters, among which the few things that matter must stand out. */
export function fleetReport(count = 100): Report {
  const clusters = ["eu", "us", "staging"];
  const ignored = ignoredEditReport();
  const names = Array.from({ length: count }, (_, index) => `service-${index + 1}`);
  return report(
    {
      releases: [
        ...clusters.flatMap((cluster) => names.map((name) => imageUpgrade(name, cluster))),
        ...ignored.releases.slice(0, 1).map((each) => ({ ...each, cluster: "eu" })),
        release({ cluster: "us", name: "search", verdict: "fail", reason: "the chart has no version 9.9.9" }),
        release({ cluster: "staging", name: "legacy", verdict: "uninstall", reason: "the HelmRelease is pruned" }),
        release({ cluster: "eu", name: "docs", routine: true }),
      ],
      objects: [
        object({ cluster: "eu" }),
        object({ cluster: "staging", kind: "PersistentVolumeClaim", name: "data", change: "delete" }),
      ],
      findings: [
        ...ignored.findings.map((each) => ({ ...each, clusters: ["eu"] })),
        finding({
          rule: "data-loss",
          severity: "warning",
          message: "PersistentVolumeClaim apps/data is deleted, with its data",
          subjects: ["PersistentVolumeClaim apps/data"],
          help: "to go ahead, add the trailer `Preflux-Accept: data-loss:apps/data`",
          clusters: ["staging"],
          locations: [{ file: "apps/data.yaml", line: 2, column: 1, label: "removed", side: "base" }],
        }),
      ],
      skipped: [{ cluster: "eu", subject: "HelmRelease apps/db", reason: "chart not cached, offline" }],
      silenced: 1,
      notes: ["The Kubernetes version is unknown, so built-in APIs are not checked."],
      policyEdits: [{ file: ".prefluxrc", line: 1, column: 1, label: "edited" }],
    },
    clusters,
  );
}

/** `text` in every field that a repository can influence. */
export function reportFilledWith(text: string, scope: Report["scope"] = "all"): Report {
  const diff = `--- ${text}\n+++ ${text}\n@@ -1 +1 @@ ${text}\n ${text}\n-${text}\n+${text}\n`;
  const location = { file: text, line: 1, column: 2, endColumn: 4, label: text, snippet: text };
  const images = [{ before: text, after: `${text}:2` }];
  const commits = [{ commit: HEAD, date: "2026-03-02", subject: text }];
  const named = { cluster: text, namespace: text, name: text };
  const crd = {
    versionsAdded: [text],
    versionsRemoved: [text],
    fieldsAdded: [text],
    fieldsRemoved: [text],
    fieldsChanged: [],
  };
  const summary = { kind: text, namespace: text, name: text, images, restarts: true, rights: [text], crd };
  const objects = (["update", "delete", "orphan", "none"] as const).map((change) => ({
    ...summary,
    change,
    hook: [text],
  }));
  const summaries = {
    versionJump: "major" as const,
    values: [{ key: text, before: text, after: `${text}2` }],
    objects,
    ignoredObjects: objects,
  };
  const prose = { message: text, help: text, notes: [text], clusters: [text] };
  return report(
    {
      scope,
      releases: [
        release({ ...named, verdict: "ignored", reason: text, ignoredDiff: diff, commits, ...summaries }),
        release({ ...named, reason: text, diff, images, commits, ...summaries }),
        release({ ...named, verdict: "fail", reason: text }),
        release({ ...named, routine: true }),
      ],
      objects: [object({ ...named, ...summary, change: "delete", diff })],
      findings: [
        finding({
          ...prose,
          subjects: [text],
          ignoredDiff: diff,
          locations: [location, { ...location, side: "base" }],
        }),
      ],
      skipped: [{ cluster: text, subject: text, code: "offline", reason: text }],
      notes: [text],
      policyEdits: [location],
    },
    [text],
  );
}
