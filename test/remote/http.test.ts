import { expect, test } from "vitest";
import { HttpClient, proxyAwareFetch } from "../../src/host/http.js";
import { isLinkLocal, proxyFor, withoutCredentials } from "../../src/host/http-address.js";
import { startLoopback } from "../support/loopback.js";
import { setEnvironment } from "../support/remote-machine.js";

// Only the function is given these addresses; nothing connects to them.
test("link-local addresses are known in every spelling", () => {
  const hosts = ["169.254.0.7", "0xa9fe0007", "169.254.7", "[fe80::7]", "[::ffff:169.254.0.7]", "[fd00:ec2::7]"];
  expect(hosts.filter((host) => !isLinkLocal(new URL(`http://${host}`).hostname))).toEqual([]);
  expect(isLinkLocal("fe80::7%eth0")).toBe(true);
  expect(["127.0.0.1", "10.0.0.1", "169.253.0.1", "[::1]", "example.com"].filter(isLinkLocal)).toEqual([]);
});

test.each([
  ["https://user:p@ss/word@example.com/a?token=1", "https://example.com/a"],
  ["git::https://token@example.com/a", "git::https://example.com/a"],
  ["user:password@example.com:a", "example.com:a"],
  ["https://user:pass/w?rd@example.com/a?by=a@b&token=1", "https://example.com/a"],
  ["https://[::1]:8443/a@v1/b.yaml", "https://[::1]:8443/a@v1/b.yaml"],
  ["git@example.com:a", "git@example.com:a"],
  ["oci://example.com/a@sha256:00", "oci://example.com/a@sha256:00"],
])("%s is shown as %s", (url, shown) => {
  expect(withoutCredentials(url)).toBe(shown);
});

test.each([
  ["https://example.com", "", true],
  ["http://example.com", "", false],
  ["https://localhost", "", false],
  ["https://example.com", "*", false],
  ["https://a.example.com", "other, Example.com", false],
  ["https://example.com", ".example.com", true],
  ["https://a.example.com", "*.example.com", false],
  ["https://notexample.com", "example.com", true],
  ["https://example.com", "example.com:8443", true],
  ["https://10.1.2.3", "bad/range,10.0.0.0/8", false],
])("%s with NO_PROXY=%s uses HTTPS_PROXY: %s", (url, NO_PROXY, expected) => {
  expect(proxyFor(new URL(url), { https_proxy: "proxy:3128", NO_PROXY })).toBe(
    expected ? "http://proxy:3128" : undefined,
  );
});

test("requests go through the proxy in the environment", async () => {
  const proxy = await startLoopback(({ url }) => ({ body: url }));
  setEnvironment({ HTTP_PROXY: proxy.url, NO_PROXY: "", no_proxy: "" });
  const url = "http://charts.invalid/index.yaml";
  expect((await new HttpClient(false).request(new URL(url))).body.toString()).toBe(url);
  expect(await (await proxyAwareFetch(url)).text()).toBe(url);
});

test("no more than eight requests are open at once", async () => {
  let [open, most] = [0, 0];
  const server = await startLoopback(async () => {
    most = Math.max(most, ++open);
    await new Promise((resolve) => setTimeout(resolve, 20));
    open--;
    return {};
  });
  const http = new HttpClient(false);
  await Promise.all(Array.from({ length: 30 }, () => http.request(new URL(server.url))));
  expect(server.requests).toHaveLength(30);
  expect(most).toBeLessThanOrEqual(8);
});
