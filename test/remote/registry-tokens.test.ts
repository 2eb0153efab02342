// Hosted registries hand out tokens, page their tags and keep blobs elsewhere. A stand-in does the same here; the
// real registry is in test/system.
import { expect, test } from "vitest";
import { keyCovers } from "../../src/load/remote/credentials.js";
import { contentDigest } from "../../src/load/remote/session.js";
import { chartArchive } from "../support/archives.js";
import { basic, startLoopback } from "../support/loopback.js";
import { CHART_LAYER } from "../support/registry.js";
import { fetched, freshMachine, outcome } from "../support/remote-machine.js";

const LOGIN = { username: "reader", password: "s3cret" };
const STRANGER = { username: "stranger", password: "valid" };

async function setUp(isPublic: boolean, saved?: object) {
  const archive = chartArchive("web", "1.1.0");
  const storage = await startLoopback(() => ({ body: archive }));
  const tokens = await startLoopback(({ url, headers }, body) => {
    if (headers.authorization === basic(STRANGER)) return { body: '{"token":"other"}' };
    const isKnown = headers.authorization === basic(LOGIN) || body.includes("refresh_token=r3fresh");
    const isAllowed = isKnown || (isPublic && !headers.authorization);
    const isInScope = decodeURIComponent(`${url}${body}`).includes("service=test&scope=repository:charts/web:pull");
    return isAllowed && isInScope ? { body: '{"access_token":"t0ken"}' } : { status: 403 };
  });
  const challenge = { "www-authenticate": `Bearer realm="${tokens.url}/token",service="test"` };
  const registry = await startLoopback(({ url = "", headers }) => {
    if (headers.authorization === "Bearer other") return { status: 403 };
    if (headers.authorization !== "Bearer t0ken") return { status: 401, headers: challenge };
    if (url.includes("/blobs/")) return { status: 307, headers: { location: `${storage.url}/blob` } };
    if (url.endsWith("last=1.0.0")) return { body: '{"tags":["1.1.0"]}' };
    if (url.includes("/tags/"))
      return { body: '{"tags":["1.0.0"]}', headers: { link: '</v2/charts/web/tags/list?last=1.0.0>; rel="next"' } };
    return {
      body: JSON.stringify({ schemaVersion: 2, layers: [{ mediaType: CHART_LAYER, digest: contentDigest(archive) }] }),
    };
  });
  const { host } = new URL(registry.url);
  const machine = freshMachine();
  if (saved) machine.write({ "docker/config.json": JSON.stringify({ auths: { [host]: saved } }) });
  const pull = () => machine.online().chart({ url: `oci://${host}/charts`, name: "web", version: "1.x" });
  return { storage, tokens, registry, pull };
}

test.each([
  ["no login", true, undefined],
  ["a password", false, LOGIN],
  ["an identity token", false, { identitytoken: "r3fresh" }],
  ["an expired password, if public", true, { ...LOGIN, password: "old" }],
  ["a login that the registry refuses, if public", true, STRANGER],
])("a token is got with %s, and stays with the registry", async (_, isPublic, saved) => {
  const { storage, registry, pull } = await setUp(isPublic, saved);
  expect((await fetched(pull())).version).toBe("1.1.0");
  expect(registry.requests.filter(({ authorization }) => !authorization)).toHaveLength(1);
  expect(storage.requests).toEqual([{ method: "GET", path: "/blob", authorization: undefined }]);
});

test("a refused token is unreachable", async () => {
  expect(await outcome((await setUp(false)).pull())).toMatch(/^unreachable: .* needs credentials/);
  expect(await outcome((await setUp(false, STRANGER)).pull())).toMatch(/^unreachable: .* needs credentials.*403/);
});

test("a challenge from behind a redirect is not answered", async () => {
  const { storage, pull } = await setUp(false, LOGIN);
  storage.fail(/blob/, { status: 401, headers: { "www-authenticate": `Bearer realm="${storage.url}/token"` } });
  expect(await outcome(pull())).toMatch(/^unreachable/);
  expect(storage.requests).toEqual([{ method: "GET", path: "/blob", authorization: undefined }]);
});

test.each([
  ["example.com", "https://example.com", true],
  ["https://index.docker.io/v1/", "https://registry-1.docker.io", true],
  ["example.com", "https://example.com:5000", false],
  ["example.com", "https://example.com.example.org", false],
  ["example.com", "http://example.com", false],
  ["http://example.com", "http://example.com", true],
])("a login saved for %s goes to %s: %s", (key, origin, expected) => {
  expect(keyCovers(key, new URL(origin))).toBe(expected);
});
