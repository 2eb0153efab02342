import { beforeEach, expect, test, vi } from "vitest";
import { bootstrap } from "../support/fleet.js";
import { chartFiles, fleetFromHelmRepository, fleetFromOciRepository, NEW_TAG } from "../support/published.js";
import { CHART_LAYER, startRegistry } from "../support/registry.js";
import { changedLines, createRepository, scratchDirectory, verdictsOf } from "../support/repository.js";

const ONLINE = { offline: false };

// Downloads are cached by digest, so one test's would serve the next.
beforeEach(() => {
  vi.stubEnv("PREFLUX_CACHE_DIR", scratchDirectory());
  return () => vi.unstubAllEnvs();
});

async function publishing() {
  const registry = await startRegistry();
  const digests = [
    await registry.pushChart("web", "1.0.0", chartFiles("one")),
    await registry.pushChart("web", "1.1.0", chartFiles("two")),
  ];
  const at = (ref) => fleetFromOciRepository({ url: `${registry.url}/charts/web`, insecure: true, ref });
  return { registry, digests, at };
}

test("an OCIRepository that moves by tag, range or digest shows the same diff", async () => {
  const { digests, at } = await publishing();
  const repository = createRepository(at({ tag: "1.0.0" }));
  for (const ref of [{ tag: "1.1.0" }, { semver: "1.x" }, { digest: digests[1] }]) {
    const [release] = (await repository.write(at(ref)).check(ONLINE)).releases;
    expect([release.verdict, changedLines(release.diff)]).toEqual(["upgrade", NEW_TAG]);
  }
});

test("pinning the digest that a tag already has changes nothing, and a tag that is not there fails", async () => {
  const { digests, at } = await publishing();
  const repository = createRepository(at({ tag: "1.0.0" }));
  expect(verdictsOf(await repository.write(at({ tag: "1.0.0", digest: digests[0] })).check(ONLINE))).toEqual({});
  expect(verdictsOf(await repository.write(at({ tag: "1.2.0" })).check(ONLINE))).toEqual({ "apps/web": "fail" });
});

test.each([
  ["2.8.8", { mediaType: CHART_LAYER, operation: "copy" }, "upgrade"],
  ["2.8.8", undefined, "fail"],
  ["2.8.7", { mediaType: CHART_LAYER, operation: "copy" }, "fail"],
])(
  "on Flux %s with the layer selector %j, a range that only a tag with _ meets is %s",
  async (flux, layerSelector, verdict) => {
    const { registry } = await publishing();
    await registry.pushChart("web", "2.0.0+b", chartFiles("two"));
    const at = (semver) => ({
      ...fleetFromOciRepository({ url: `${registry.url}/charts/web`, insecure: true, layerSelector, ref: { semver } }),
      ...bootstrap("production", flux),
    });
    expect(verdictsOf(await createRepository(at("1.x")).write(at("2.x")).check(ONLINE))).toEqual({
      "apps/web": verdict,
    });
  },
);

test("a HelmRepository of type oci works offline once it has been fetched", async () => {
  const { registry } = await publishing();
  const asking = (version) =>
    fleetFromHelmRepository({ type: "oci", url: `${registry.url}/charts`, insecure: true }, { version });
  const repository = createRepository(asking("1.0.0")).write(asking("1.1.0"));
  expect((await repository.check()).releases[0].diff).toBeNull();
  const online = await repository.check(ONLINE);
  expect(changedLines(online.releases[0].diff)).toEqual(NEW_TAG);
  expect(await repository.check()).toEqual(online);
});
