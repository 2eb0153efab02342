import { expect, test } from "vitest";
import { lifecycleOf, storageVersion } from "../../src/flux/tables/lifecycle.js";
import { knownMinors, NEWEST_FLUX } from "../../src/flux/tables/releases.js";
import {
  cliSkew,
  defaultKubeVersion,
  fittingCliMinors,
  kubernetesProblem,
} from "../../src/flux/versions/compatibility.js";
import { minorOf, version } from "../../src/lib/version.js";

const HELM = "helm.toolkit.fluxcd.io";

test.each([
  ["2.0.1", "v1.24.17-eks-8cb36c9", undefined, undefined],
  ["2.2.1", "v1.24.17-eks-8cb36c9", "error", "1.26"],
  ["2.4", "1.28", "warning", "1.29"],
  ["2.5", "1.29.9", "error", "1.30"],
  ["2.9", "1.40", undefined, undefined],
  ["0.20", "1.17.6", "error", "1.17.7"],
  ["0.20", "1.17.7", undefined, undefined],
  ["2.0.0-rc.3", "1.21", undefined, undefined],
])("Flux %s on Kubernetes %s: %s", (flux, kube, severity, minimum) => {
  const problem = kubernetesProblem(version(flux), version(kube));
  expect([problem?.severity, /(\S+) or later/.exec(problem?.message)?.[1]]).toEqual([severity, minimum]);
});

test("a CLI fails on the kinds whose version the cluster lacks, if their controller is installed", () => {
  const [cli, flux] = [version("2.2.1"), version("2.0.1")];
  expect(cliSkew(cli, flux, null).map(({ kind }) => kind)).toEqual(["HelmRelease", "Alert", "Provider"]);
  expect(cliSkew(cli, flux, new Set(["helm-controller"]))).toEqual([
    { kind: "HelmRelease", asks: "v2beta2", served: ["v2beta1"] },
  ]);
  expect(cliSkew(version("2.1.2"), flux, null)).toEqual([]);
});

test("the CLI minors that fit a cluster", () => {
  expect(fittingCliMinors(version("2.0.1"), null)).toEqual(["2.0", "2.1"]);
  expect(fittingCliMinors(version("2.6"), new Set(["source-controller"]))).toEqual(
    knownMinors()
      .filter(({ major }) => major === 2)
      .map(minorOf),
  );
  expect(fittingCliMinors(version("2.6"), null).at(-1)).toBe("2.6");
});

test("an API's life and the storage version by minor", () => {
  const life = lifecycleOf(HELM, "HelmRelease", "v2beta2");
  expect(Object.values(life).map(minorOf)).toEqual(["2.2", "2.3", "2.7", "2.8"]);
  expect(lifecycleOf(HELM, "HelmRelease", "v1")).toBeUndefined();
  const stored = ["2.1", "2.2", "2.3"].map((flux) => storageVersion(version(flux), HELM, "HelmRelease"));
  expect(stored).toEqual(["v2beta1", "v2beta2", "v2"]);
});

test("the known minors run from 0.16 to the newest, each with a default Kubernetes that it accepts", () => {
  const minors = knownMinors();
  expect([minors[0].text, minors.at(-1).text]).toEqual(["0.16", minorOf(NEWEST_FLUX)]);
  for (const flux of minors) expect(kubernetesProblem(flux, version(defaultKubeVersion(flux)))).toBeUndefined();
  expect(defaultKubeVersion(version("2.6.4"))).toBe("1.33.0");
  expect(defaultKubeVersion(null)).toBe(defaultKubeVersion(NEWEST_FLUX));
});
