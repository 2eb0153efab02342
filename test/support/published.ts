import { CHART, fleet, object, yaml } from "./fleet.js";

export const SOURCES = "source.toolkit.fluxcd.io/v1";

/** The files of a published chart, but for Chart.yaml, whose default image tag is `tag`. */
export function chartFiles(tag: string) {
  return {
    "values.yaml": `replicas: 1\ntag: ${tag}\n`,
    "templates/deployment.yaml": CHART["charts/web/templates/deployment.yaml"],
  };
}

/** A fleet whose release takes the chart `web` from a HelmRepository. */
export function fleetFromHelmRepository(spec: object, chart: object) {
  return {
    ...fleet({ release: { chart: { chart: "web", sourceRef: { kind: "HelmRepository", name: "vendor" }, ...chart } } }),
    "apps/vendor.yaml": yaml(object(SOURCES, "HelmRepository", "apps/vendor", { spec: { interval: "1h", ...spec } })),
  };
}

/** A fleet whose release refers to an OCIRepository. */
export function fleetFromOciRepository(spec: object) {
  return {
    ...fleet({ release: { chartRef: { kind: "OCIRepository", name: "web" } } }),
    "apps/source.yaml": yaml(object(SOURCES, "OCIRepository", "apps/web", { spec: { interval: "1h", ...spec } })),
  };
}

export const NEW_TAG = ["-- image: registry.example.com/web:one", "+- image: registry.example.com/web:two"];
