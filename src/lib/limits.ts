const MiB = 1024 * 1024;

/** Bounds on what a repository may ask of preflux, each well above what real ones bring. See docs/limits.md. */
export const LIMITS = {
  fileBytes: 32 * MiB,
  /** Lines, keys, commas and brackets in one YAML document: a cheap bound on the memory that parsing it takes. */
  documentItems: 300_000,
  fileItems: 1_500_000,
  fileDocuments: 50_000,
  nesting: 200,
  /** To find the values that one chart reads. */
  templateSteps: 5_000_000,
  /** Nodes that aliases may add to one YAML file. */
  aliasNodes: 200_000,
  /** Flux Kustomizations inside one another, kustomize directories inside one another, and subcharts. */
  depth: 40,
  clusterKustomizations: 5_000,
  globStars: 4,
  /** For the CEL rules of a CRD, on one object. */
  ruleSeconds: 5,
  downloadBytes: 100 * MiB,
  unpackedBytes: 200 * MiB,
  archiveEntries: 50_000,
  processSeconds: 60,
  processOutputBytes: 64 * MiB,
  /** For one request to a live cluster. */
  clusterSeconds: 30,
  clusterPageBytes: 256 * MiB,
  cacheBytes: 512 * MiB,
} as const;

export function formatBytes(bytes: number): string {
  return `${Math.round((bytes / MiB) * 10) / 10} MiB`;
}
