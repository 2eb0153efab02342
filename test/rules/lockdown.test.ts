import { expect, test } from "vitest";
import { configMap, deployment, kustomization, OWN_SOURCE, yaml } from "../support/fleet.js";
import { alarmsOf, review, unit } from "./scenes.js";

function controllerWith(flag) {
  const image = "ghcr.io/fluxcd/kustomize-controller:v1.6.1";
  const controller = deployment("flux-system/kustomize-controller", { name: "manager", image, args: [flag] });
  return { "clusters/production/flux-system/controller.yaml": yaml(controller) };
}

test.each([
  [true, ["error reference-missing"]],
  [false, []],
])("a source in another namespace under --no-cross-namespace-refs=%s", async (isOn, alarms) => {
  const tenant = {
    ...kustomization("shop", "./shop", { sourceRef: OWN_SOURCE }),
    metadata: { name: "shop", namespace: "shop" },
  };
  const change = { "clusters/production/shop.yaml": yaml(tenant), "shop/a.yaml": yaml(configMap("shop/a", {})) };
  expect(alarmsOf(await review(controllerWith(`--no-cross-namespace-refs=${isOn}`), change))).toEqual(alarms);
});

test.each([
  ["https://git.example.com/acme/bases//web?ref=v1", true, ["error build-failed"]],
  ["https://git.example.com/acme/bases//web?ref=v1", false, []],
  ["https://files.example.com/acme/install.yaml", true, []],
])("%s under --no-remote-bases=%s", async (entry, isOn, alarms) => {
  const files = { ...controllerWith(`--no-remote-bases=${isOn}`), ...unit("shop", []) };
  const report = await review(files, { "shop/kustomization.yaml": yaml({ resources: ["objects.yaml", entry] }) });
  expect(alarmsOf(report)).toEqual(alarms);
});
