// A fleet whose clusters read a chart repository and an app repository.
import {
  bootstrap,
  CHART,
  configMap,
  type Files,
  gitRepository,
  helmRelease,
  kustomization,
  object,
  yaml,
} from "./fleet.js";

export const CHARTS_URL = "git@git.example.com:shop/charts.git";
export const APP_URL = "https://git.example.com/shop/app";

export const CHARTS: Files = { ...CHART, "charts/web/values-prod.yaml": "tag: prod\n" };
export const APP: Files = { "deploy/settings.yaml": yaml(configMap("settings", { host: "shop.${DOMAIN}" })) };

function cluster(name: string, ref: object, { charts, app }: Record<string, string>): Files {
  const chart = {
    sourceRef: { kind: "GitRepository", name: "charts", namespace: "flux-system" },
    valuesFiles: ["charts/web/values.yaml", "charts/web/values-prod.yaml"],
  };
  const patch = yaml(configMap("settings", { cluster: name }));
  return {
    ...bootstrap(name),
    [`clusters/${name}/sources.yaml`]: yaml(
      gitRepository("charts", { url: charts, ref }),
      gitRepository("app", { url: app, ref }),
    ),
    [`clusters/${name}/web.yaml`]: yaml(
      object("v1", "Namespace", "apps"),
      helmRelease("apps/web", { chart, values: { replicas: 3 } }),
    ),
    [`clusters/${name}/app.yaml`]: yaml(
      kustomization("app", "./deploy", {
        sourceRef: { kind: "GitRepository", name: "app" },
        targetNamespace: "apps",
        patches: [{ patch, target: { kind: "ConfigMap", name: "settings" } }],
        postBuild: { substitute: { DOMAIN: `${name}.example.com` } },
      }),
    ),
  };
}

/** `staging` follows main of both, `production` follows `productionRef`, and `tools` reads neither. */
export function fleetOfSeveral({
  productionRef = { branch: "production" } as object,
  charts = "https://git.example.com/shop/charts",
  app = "ssh://git@git.example.com/shop/app.git",
} = {}): Files {
  return {
    ...cluster("staging", { branch: "main" }, { charts, app }),
    ...cluster("production", productionRef, { charts, app }),
    ...bootstrap("tools"),
  };
}
