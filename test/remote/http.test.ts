import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { HttpClient, proxyAwareFetch } from "../../src/lib/host/http.js";
import { isLinkLocal, proxyFor, withoutCredentials } from "../../src/lib/host/http-address.js";
import { startLoopback, testDirectory } from "../support/loopback.js";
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

test.each([
  ["seconds", () => "1"],
  ["a date", (until: number) => new Date(until + 1000).toUTCString()],
])("Retry-After in %s is waited for", async (_, header) => {
  let until: number;
  const server = await startLoopback(() => {
    until ??= Date.now() + 900;
    return Date.now() < until ? { status: 429, headers: { "retry-after": header(until) } } : {};
  });
  expect((await new HttpClient(false).request(new URL(server.url))).status).toBe(200);
  expect(server.requests).toHaveLength(2);
});

test("a server that asks for an hour's wait is not asked again", async () => {
  const server = await startLoopback(() => ({ status: 429, headers: { "retry-after": "3600" } }));
  expect((await new HttpClient(false).request(new URL(server.url))).status).toBe(429);
  expect(server.requests).toHaveLength(1);
});

test("an authority in SSL_CERT_FILE is trusted, beside those in NODE_EXTRA_CA_CERTS", async () => {
  const directory = testDirectory();
  const [key, cert, absent] = ["key", "cert", "absent"].map((name) => join(directory, name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) => response.end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const ask = (variables: Record<string, string>) => {
    setEnvironment(variables);
    return new HttpClient(false).request(new URL(`https://127.0.0.1:${server.address().port}`));
  };
  await expect(ask({ SSL_CERT_FILE: absent })).rejects.toThrow(/self.signed certificate/);
  expect((await ask({ SSL_CERT_FILE: cert })).status).toBe(200);
  expect((await ask({ SSL_CERT_FILE: key, NODE_EXTRA_CA_CERTS: cert })).status).toBe(200);
});
