import { randomBytes } from "node:crypto";
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import type { OciRef } from "../../src/load/remote/remote.js";
import { chartArchive, tgzOf } from "../support/archives.js";
import type { Login } from "../support/loopback.js";
import { CHART_LAYER, FLUX_LAYER, startRegistry } from "../support/registry.js";
import { fetched, freshMachine, outcome, setEnvironment } from "../support/remote-machine.js";

const LOGIN = { username: "reader", password: "s3cret" };

async function setUp(login?: Login) {
  const registry = await startRegistry(login);
  const digest = await registry.pushChart("web", "1.0.0", { "noise.bin": randomBytes(200_000) });
  return {
    registry,
    digest,
    machine: freshMachine(),
    web: (version: string) => ({ url: `${registry.url}/charts`, name: "web", version, insecure: true }),
    artifact: (ref: OciRef, name = "charts/web") => ({ url: `${registry.url}/${name}`, ref, insecure: true }),
  };
}

test("charts pushed by helm are pulled by version and range, with `_` for `+`", async () => {
  const { registry, machine, web } = await setUp();
  machine.write({ "web.tgz": chartArchive("web", "1.1.0+build.1") });
  await execa(String(process.env.PREFLUX_HELM), [
    "push",
    "--plain-http",
    join(machine.home, "web.tgz"),
    `${registry.url}/charts`,
  ]);
  await registry.pushChart("web", "v1.2.0");
  await registry.pushChart("web", "2.0.0-rc.1");
  const remote = machine.online();
  const ranges = ["1.0.0", "1.1.0+build.1", "v1.2.0", "*", ">=1.0.0-0"];
  const charts = await Promise.all(ranges.map((range) => fetched(remote.chart(web(range)))));
  expect(charts.map(({ version }) => version)).toEqual([
    "1.0.0",
    "1.1.0+build.1",
    "v1.2.0",
    "1.1.0+build.1",
    "2.0.0-rc.1",
  ]);
  expect(charts[3]?.files.read("Chart.yaml")?.toString()).toContain("version: 1.1.0+build.1");
});

test("an artifact pushed by flux is unpacked as it is", async () => {
  const { registry, machine, artifact } = await setUp();
  machine.write({ "manifests/apps/web.yaml": "kind: ConfigMap\n" });
  const flags = ["--path", join(machine.home, "manifests"), "--source=test", "--revision=test", "--output=json"];
  const { stdout } = await execa("flux", ["push", "artifact", `${registry.url}/fleet:latest`, ...flags]);
  const { digest, tag, files } = await fetched(machine.online().ociArtifact(artifact({}, "fleet")));
  expect([digest, tag, files.paths]).toEqual([JSON.parse(stdout).digest, "latest", ["apps/web.yaml"]]);
});

test("digest comes before semver, and semver before tag", async () => {
  const { registry, digest, machine, artifact } = await setUp();
  for (const version of ["v1.2.0", "1.3.0-rc.1", "1.3.0-test.1", "0.1.0+b"]) await registry.pushChart("web", version);
  const remote = machine.online();
  const tagOf = async (ref: OciRef) => (await fetched(remote.ociArtifact(artifact(ref)))).tag;
  expect(await tagOf({ tag: "1.0.0" })).toBe("1.0.0");
  expect(await tagOf({ tag: "1.0.0", semver: "1.x" })).toBe("v1.2.0");
  expect(await tagOf({ semver: ">=1.0.0-0", semverFilter: ".*-rc.*" })).toBe("1.3.0-rc.1");
  expect(await tagOf({ semver: "1.x", semverFilter: "^[[:digit:]]" })).toBe("1.0.0");
  await expect(tagOf({ semver: "0.x" })).rejects.toThrow(/^missing: .* no tag that matches/);
  const pinned = await fetched(remote.ociArtifact(artifact({ digest, semver: "1.x", tag: "v1.2.0" })));
  expect([pinned.digest, pinned.tag, pinned.files.paths]).toEqual([
    digest,
    undefined,
    ["web/Chart.yaml", "web/noise.bin"],
  ]);
  await expect(tagOf({ semver: "1.x", semverFilter: "(" })).rejects.toThrow(/^missing: .* semverFilter/);
});

test("a layer is chosen by media type, also through an index", async () => {
  const { registry, machine, artifact } = await setUp();
  const image = await registry.pushLayers("both", "image", [
    [FLUX_LAYER, tgzOf({ first: "" })],
    [CHART_LAYER, tgzOf({ second: "" })],
  ]);
  const index = { mediaType: "application/vnd.oci.image.index.v1+json", manifests: [image] };
  const { digest } = await registry.pushManifest("both", "index", index);
  const pull = (tag: string, mediaType?: string) =>
    machine.online().ociArtifact({ ...artifact({ tag }, "both"), mediaType });
  expect((await fetched(pull("image"))).files.paths).toEqual(["first"]);
  expect(await fetched(pull("index", CHART_LAYER))).toMatchObject({ digest, files: { paths: ["second"] } });
  expect(await outcome(pull("image", "text/plain"))).toMatch(/^missing: .* no layer of type text\/plain/);
});

test("an absent version is missing, and an absent repository may be private", async () => {
  const { machine, web, artifact } = await setUp();
  const remote = machine.online();
  expect(await outcome(remote.chart(web("9.0.0")))).toMatch(/^missing: .* no tag 9.0.0/);
  expect(await outcome(remote.chart(web("9.x")))).toMatch(/^missing: .* no tag that matches 9.x/);
  expect(await outcome(remote.ociArtifact(artifact({ digest: `sha256:${"0".repeat(64)}` })))).toMatch(/^missing/);
  for (const version of ["1.0.0", "1.x"])
    expect(await outcome(remote.chart({ ...web(version), name: "other" }))).toMatch(/^unreachable: .* private/);
});

test("the cache serves offline runs, exact versions and digests, and a tag is asked again online", async () => {
  const { registry, digest, machine, web, artifact } = await setUp();
  expect(await outcome(machine.offline().chart(web("1.x")))).toMatch(/^unreachable: offline/);
  expect(registry.requests).toEqual([]);
  await fetched(machine.online().chart(web("1.x")));
  const pushedAgain = await registry.pushChart("web", "1.0.0");
  registry.requests.length = 0;

  expect(await outcome(machine.offline().chart(web("1.x")))).toBe("ok");
  expect((await fetched(machine.offline().ociArtifact(artifact({ tag: "1.0.0" })))).digest).toBe(digest);
  expect(await outcome(machine.offline().chart(web("2.x")))).toMatch(/^unreachable: offline/);
  expect(await outcome(machine.online().chart(web("1.0.0")))).toBe("ok");
  expect(await outcome(machine.online().ociArtifact(artifact({ digest })))).toBe("ok");
  expect(registry.requests).toEqual([]);
  expect((await fetched(machine.online().ociArtifact(artifact({ tag: "1.0.0" })))).digest).toBe(pushedAgain);
});

test("a password comes from `helm registry login`", async () => {
  const { registry, machine, web } = await setUp(LOGIN);
  expect(await outcome(machine.online().chart(web("1.0.0")))).toMatch(/^unreachable: .* needs credentials/);
  const flags = ["--plain-http", "--username", LOGIN.username, "--password-stdin"];
  // With a helper on PATH, helm would put the password in the user's own keychain.
  await execa(String(process.env.PREFLUX_HELM), ["registry", "login", registry.host, ...flags], {
    input: LOGIN.password,
    env: { PATH: "" },
  });
  expect(await outcome(machine.online().chart(web("1.0.0")))).toBe("ok");
  expect(await outcome(machine.online().chart(web("9.0.0")))).toMatch(/^missing/);
});

test("a password comes from Docker's config or its credential helper, and a wrong one is not shown", async () => {
  const { registry, machine, web } = await setUp(LOGIN);
  const pullWith = (config: object) => {
    machine.write({ "docker/config.json": JSON.stringify(config) });
    return outcome(machine.online().chart(web("1.x")));
  };
  const saved = (password: string) => ({ auths: { [registry.host]: { auth: btoa(`reader:${password}`) } } });
  expect(await pullWith(saved("wr0ng"))).toBe(
    `unreachable: ${registry.url}/charts/web needs credentials that this machine does not have (HTTP 401)`,
  );
  expect(await pullWith(saved(LOGIN.password))).toBe("ok");

  const helper = `#!/bin/sh\n[ "$1 $(cat)" = "get ${registry.host}" ] && echo '{"Username":"reader","Secret":"s3cret"}'\n`;
  machine.write({ "bin/docker-credential-test": helper });
  chmodSync(join(machine.home, "bin", "docker-credential-test"), 0o755);
  setEnvironment({ PATH: `${join(machine.home, "bin")}${delimiter}${process.env.PATH}` });
  expect(await pullWith({ credHelpers: { [registry.host]: "test" } })).toBe("ok");
  expect(await pullWith({ credsStore: "test" })).toBe("ok");
  expect(await pullWith({ credHelpers: { [registry.host]: "absent" } })).toMatch(/^unreachable/);
});

test.each([
  ["stalls", /blobs/, "stall" as const, /timed out/],
  ["goes away", /blobs/, "drop" as const, /broke off/],
  ["sends other content", /blobs/, { body: chartArchive("web", "6.6.6") }, /does not match its digest/],
  ["sends another manifest", /manifests/, { body: '{"schemaVersion":2}' }, /does not match its digest/],
])("a registry that %s mid-download is unreachable, and nothing is kept", async (_, path, fault, cause) => {
  const { registry, digest, machine, artifact } = await setUp();
  if (fault === "stall") setEnvironment({ PREFLUX_NETWORK_TIMEOUT: "2" });
  registry.fail(path, fault);
  const request = artifact({ digest });
  expect(await machine.online().ociArtifact(request)).toEqual({
    status: "unreachable",
    code: "unreachable",
    reason: expect.stringMatching(cause),
  });
  expect(await outcome(machine.offline().ociArtifact(request))).toMatch(/^unreachable: offline/);
  registry.heal();
  expect(await outcome(machine.online().ociArtifact(request))).toBe("ok");
});

test("a registry that is down is unreachable", async () => {
  const { registry, machine, web } = await setUp();
  await registry.stop();
  expect(await outcome(machine.online().chart(web("1.0.0")))).toMatch(/^unreachable: .* refused/);
});

test("a tag is looked up with HEAD, and its manifest is pulled only when it is new", async () => {
  const { registry, machine, artifact, digest } = await setUp();
  const methodsOfRun = async (expected: string) => {
    registry.requests.length = 0;
    expect((await fetched(machine.online().ociArtifact(artifact({ tag: "1.0.0" })))).digest).toBe(expected);
    return registry.requests.filter(({ path }) => path.includes("/manifests/")).map(({ method }) => method);
  };
  expect(await methodsOfRun(digest)).toEqual(["HEAD", "GET"]);
  expect(await methodsOfRun(digest)).toEqual(["HEAD"]);
  expect(await methodsOfRun(await registry.pushChart("web", "1.0.0"))).toEqual(["HEAD", "GET"]);
});
