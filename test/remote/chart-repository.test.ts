import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { execa } from "execa";
import { expect, test } from "vitest";
import { chartArchive } from "../support/archives.js";
import { startChartRepository } from "../support/chart-repository.js";
import { basic, type Login, startFileServer } from "../support/loopback.js";
import { fetched, freshMachine, outcome, setEnvironment } from "../support/remote-machine.js";

const LOGIN = { username: "reader", password: "s3cret: #1" };

async function setUp(login?: Login) {
  const repository = await startChartRepository(login);
  for (const version of ["1.0.0", "1.1.0", "2.0.0-rc.1"])
    repository.publish("web", version, { "values.yaml": version });
  const web = (version: string) => ({ url: repository.url, name: "web", version });
  return { repository, machine: freshMachine(), web };
}

test("versions and ranges resolve, and a run downloads each thing once", async () => {
  const { repository, machine, web } = await setUp();
  const remote = machine.online();
  expect(remote.chart(web("1.x"))).toBe(remote.chart(web("1.x")));
  const charts = await Promise.all(["1.0.0", "1.x", "", ">=1.0.0-0"].map((range) => fetched(remote.chart(web(range)))));
  expect(charts.map(({ version }) => version)).toEqual(["1.0.0", "1.1.0", "1.1.0", "2.0.0-rc.1"]);
  expect(charts[1]?.files.paths).toEqual(["Chart.yaml", "values.yaml"]);
  expect(charts[1]?.files.read("values.yaml")?.toString()).toBe("1.1.0");
  expect(repository.requests).toHaveLength(4);
});

test("what the index lacks is missing", async () => {
  const { machine, web } = await setUp();
  const remote = machine.online();
  expect(await outcome(remote.chart(web("9.0.0")))).toMatch(
    /^missing: .* no version of web that matches 9.0.0; its newest is \d/,
  );
  expect(await outcome(remote.chart(web("latest")))).toMatch(/^missing: latest is neither/);
  expect(await outcome(remote.chart({ ...web("1.0.0"), name: "db" }))).toMatch(/^missing: .* no chart named db/);
});

test.each([
  [/index/, { status: 404 }, /private or does not exist/],
  [/index/, { body: "<html>Sign in</html>" }, /index.yaml of .* cannot be read/],
  [/index/, { status: 429 }, /limiting the rate/],
  [/tgz/, { status: 404 }, /private or does not exist/],
  [/tgz/, { body: chartArchive("web", "6.6.6") }, /does not match the digest/],
  [/tgz/, { status: 302, headers: { location: "web-1.0.0.tgz" } }, /redirects more than/],
  [/tgz/, { status: 302, headers: { location: "file:///chart.tgz" } }, /not an HTTP/],
  [/tgz/, { body: "x", headers: { "content-length": "999999999" } }, /limit of 100 MiB/],
  [/tgz/, "drop" as const, /broke off/],
])("a fault at %s is unreachable, and is not cached (%#)", async (path, fault, cause) => {
  const { repository, machine, web } = await setUp();
  repository.fail(path, fault);
  expect(await machine.online().chart(web("1.0.0"))).toEqual({
    status: "unreachable",
    code: "unreachable",
    reason: expect.stringMatching(cause),
  });
  repository.heal();
  expect(await outcome(machine.online().chart(web("1.0.0")))).toBe("ok");
});

test("passing faults are retried, twice at most", async () => {
  const { repository, machine, web } = await setUp();
  repository.fail(/index/, { status: 503 }, 1);
  repository.fail(/1\.0\.0/, "drop", 2);
  repository.fail(/1\.1\.0/, "drop");
  const remote = machine.online();
  expect(await outcome(remote.chart(web("1.0.0")))).toBe("ok");
  expect(await outcome(remote.chart(web("1.1.0")))).toMatch(/^unreachable/);
  expect(repository.requests.filter(({ path }) => path.includes("1.1.0"))).toHaveLength(3);
});

test.each(["stall", "silence"] as const)("after a %s the host is not asked again in that run", async (fault) => {
  const { repository, machine, web } = await setUp();
  setEnvironment({ PREFLUX_NETWORK_TIMEOUT: "2" });
  repository.fail(/1\.0\.0/, fault);
  const remote = machine.online();
  expect(await outcome(remote.chart(web("1.0.0")))).toMatch(/^unreachable: .* timed out/);
  expect(await outcome(remote.chart(web("1.1.0")))).toMatch(/^unreachable: .* timed out/);
  expect(repository.requests).toHaveLength(2);
});

test("offline uses the last resolution, asks nothing, and never says missing", async () => {
  const { repository, machine, web } = await setUp();
  expect(await outcome(machine.offline().chart(web("1.x")))).toMatch(/^unreachable: offline, and .* is not cached/);
  expect(repository.requests).toEqual([]);
  await fetched(machine.online().chart(web("1.x")));
  repository.publish("web", "1.2.0");
  await fetched(machine.online().chart(web("1.0.0")));
  repository.requests.length = 0;

  const remote = machine.offline();
  expect((await fetched(remote.chart(web("1.x")))).version).toBe("1.1.0");
  expect((await fetched(remote.chart(web("~1.1")))).version).toBe("1.1.0");
  expect(await outcome(remote.chart(web("1.2.0")))).toMatch(/^unreachable: offline/);
  expect(await outcome(remote.chart(web("9.0.0")))).toMatch(/^unreachable: offline/);
  expect(repository.requests).toEqual([]);
});

test("online, a cached exact version needs no server and a range does", async () => {
  const { repository, machine, web } = await setUp();
  await Promise.all(["1.0.0", "1.x"].map((range) => fetched(machine.online().chart(web(range)))));
  expect((await fetched(machine.online().chart(web("1.x")))).version).toBe("1.1.0");
  repository.publish("web", "1.2.0");
  expect((await fetched(machine.online().chart(web("1.x")))).version).toBe("1.2.0");
  await repository.stop();
  expect(await outcome(machine.online().chart(web("1.0.0")))).toBe("ok");
  expect(await outcome(machine.online().chart(web("1.x")))).toMatch(/^unreachable: .* refused/);
});

test("it works when the cache cannot be written", async () => {
  const { machine, web } = await setUp();
  machine.write({ cache: "a file where the directory should be" });
  expect(await outcome(machine.online().chart(web("1.x")))).toBe("ok");
});

test("a compressed index and an entry without a digest are read", async () => {
  const { repository, machine, web } = await setUp();
  const body = gzipSync("apiVersion: v1\nentries:\n  web:\n  - {version: 1.0.0, urls: [archives/web-1.0.0.tgz]}\n");
  repository.fail(/index/, { body, headers: { "content-encoding": "gzip" } });
  repository.fail(/tgz/, { body: "<html>" }, 1);
  expect(await outcome(machine.online().chart(web("1.0.0")))).toMatch(/^unreachable: .* not a tar/);
  expect(await outcome(machine.online().chart(web("1.0.0")))).toBe("ok");
});

test("a password comes from `helm repo add`, and goes to no other host", async () => {
  const { repository, machine, web } = await setUp(LOGIN);
  expect(await outcome(machine.online().chart(web("1.0.0")))).toMatch(/^unreachable: .* needs credentials/);
  const flags = ["--username", LOGIN.username, "--password", LOGIN.password, "--pass-credentials"];
  await execa(String(process.env.PREFLUX_HELM), ["repo", "add", "private", `${repository.url}/`, ...flags], {
    env: { HELM_CACHE_HOME: join(machine.home, "helm-cache") },
  });
  expect(await outcome(machine.online().chart(web("1.0.0")))).toBe("ok");

  const elsewhere = await startFileServer(
    new Map(["3.0.0", "4.0.0"].map((each) => [`/${each}`, chartArchive("web", each)])),
  );
  repository.publish("web", "3.0.0", {}, { urls: [`${elsewhere.url}/3.0.0`] });
  repository.publish("web", "4.0.0");
  repository.fail(/4\.0\.0/, { status: 302, headers: { location: `${elsewhere.url}/4.0.0` } });
  for (const version of ["3.0.0", "4.0.0"]) expect(await outcome(machine.online().chart(web(version)))).toBe("ok");
  expect(repository.requests.at(-1)?.authorization).toBe(basic(LOGIN));
  expect(elsewhere.requests.map(({ authorization }) => authorization)).toEqual([undefined, undefined]);
});

test("a password in the URL is used, and never shown", async () => {
  const { repository, machine, web } = await setUp(LOGIN);
  const at = (password: string) =>
    `${repository.url.replace("//", `//reader:${encodeURIComponent(password)}@`)}?token=s3cret`;
  expect(await outcome(machine.online().chart({ ...web("1.0.0"), url: at(LOGIN.password) }))).toBe("ok");
  for (const request of [
    { ...web("9.0.0"), url: at(LOGIN.password) },
    { ...web("1.0.0"), url: at("s3cret") },
  ]) {
    const result = await outcome(machine.online().chart(request));
    expect(result).toContain(repository.url);
    expect(result).not.toContain("s3cret");
  }
});

test.each(["", "charts", "file:///charts", "s3://bucket/charts", "oci://", "oci://127.0.0.1/a/../b"])(
  "the URL %j is not fetched",
  async (url) => {
    expect(await outcome(freshMachine().offline().chart({ url, name: "web", version: "1.0.0" }))).toMatch(
      /^unreachable: .* is not (an|of)/,
    );
  },
);
