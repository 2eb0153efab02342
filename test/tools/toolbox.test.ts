// Choosing among programs needs many versions of each, so most here are scripts that only report one.
import fs from "node:fs";
import { basename, delimiter, dirname, join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../src/lib/hash.js";
import { HELM_PINS, installedPath, KUSTOMIZE_PIN } from "../../src/lib/tools/pins.js";
import { downloadRelease, toolReleaseOf } from "../../src/lib/tools/release.js";
import { Toolbox } from "../../src/lib/tools/toolbox.js";
import { tgzOf } from "../support/archives.js";
import { startFileServer, testDirectory } from "../support/loopback.js";
import { freshMachine, setEnvironment } from "../support/remote-machine.js";

const REAL = { helm: String(process.env.PREFLUX_HELM), kustomize: String(process.env.PREFLUX_KUSTOMIZE) };
const PINS = [KUSTOMIZE_PIN, HELM_PINS[3], HELM_PINS[4]];
const saying = (text: string) => `#!/bin/sh\necho '${text}'\n`;

/** A machine with nothing on PATH, and a mirror of the releases. */
async function setUp() {
  const machine = freshMachine();
  const published = new Map<string, Buffer | string>();
  const mirror = await startFileServer(published);
  setEnvironment({
    PATH: "",
    PREFLUX_HELM: undefined,
    PREFLUX_KUSTOMIZE: undefined,
    PREFLUX_HELM_MIRROR: mirror.url,
    PREFLUX_KUSTOMIZE_MIRROR: `${mirror.url}/`,
  });
  const publish = (release: ReturnType<typeof toolReleaseOf>, archive: Buffer) => {
    published.set(new URL(release.archiveUrl).pathname, archive);
    published.set(
      new URL(release.checksumsUrl).pathname,
      `${sha256("")}  other.tar.gz\n${sha256(archive)}  ${release.archiveName}\n`,
    );
  };
  for (const pin of PINS) {
    const release = toolReleaseOf(pin, process);
    publish(release, tgzOf({ LICENSE: "", [release.member]: saying(`v${pin.version}`) }));
  }
  return {
    ...machine,
    mirror,
    publish,
    cache: join(machine.home, "cache"),
    toolbox: (offline = false) => new Toolbox(machine.host(offline)),
    /** Puts a program in a new directory at the end of PATH. */
    add(name: string, script: string) {
      const file = join(testDirectory(), name);
      fs.writeFileSync(file, script, { mode: 0o755 });
      setEnvironment({ PATH: `${process.env.PATH}${delimiter}${dirname(file)}` });
      return file;
    },
  };
}

describe.skipIf(process.platform === "win32")("finding", () => {
  test("the real programs report their versions", async () => {
    const { kustomize, helm } = await new Toolbox(freshMachine().host(true)).find();
    expect(kustomize).toMatchObject({
      command: REAL.kustomize,
      foundBy: "PREFLUX_KUSTOMIZE",
      version: expect.stringMatching(/^\d+\.\d+\.\d+$/),
    });
    expect(helm).toMatchObject([
      { command: REAL.helm, args: [], foundBy: "PREFLUX_HELM", major: expect.toBeOneOf([3, 4]) },
    ]);
  });

  test("a variable comes before PATH and the preferred major, and a bad one is an error", async () => {
    const { add, toolbox, home } = await setUp();
    add("helm", saying("v4.0.1+gabc"));
    const named = add("helm3", saying("v3.15.0+gabc"));
    for (const PREFLUX_HELM of [named, "helm3"]) {
      setEnvironment({ PREFLUX_HELM });
      expect(await toolbox().helm(4)).toEqual({
        command: named,
        args: [],
        version: "3.15.0",
        major: 3,
        foundBy: "PREFLUX_HELM",
      });
    }
    const causes = {
      [join(home, "none")]: "is not an executable file",
      [home]: "is not an executable file",
      [add("other", saying("hello"))]: "does not report a helm version",
      [add("old", saying("Client: v2.17.0+gabc"))]: "is too old (helm 2.17.0)",
    };
    for (const [PREFLUX_HELM, cause] of Object.entries(causes)) {
      setEnvironment({ PREFLUX_HELM });
      await expect(toolbox().helm(4)).rejects.toMatchObject({
        name: "PrefluxError",
        message: `PREFLUX_HELM is ${PREFLUX_HELM}, which ${cause}`,
      });
    }
  });

  test("the major that Flux embeds is used where there is one", async () => {
    const { add, toolbox, mirror } = await setUp();
    add("helm", "#!/bin/sh\nexit 1\n");
    const three = add("helm", saying("v3.15.0+gabc"));
    expect(await toolbox().helm(3)).toMatchObject({ command: three, foundBy: "PATH" });
    expect(mirror.requests).toEqual([]);
    expect(await toolbox().helm(4)).toMatchObject({ version: "4.2.0", foundBy: "cache" });
    const four = add("helm", saying("v4.0.1"));
    add("flux", saying("flux version 2.6.4"));
    expect([(await toolbox().helm(3)).command, (await toolbox().helm(4)).command]).toEqual([three, four]);
    expect(await toolbox().find()).toMatchObject({
      helm: [{ command: three }, { command: four }],
      flux: { version: "2.6.4" },
    });
  });

  test("Helm 3 stands in for Helm 4 only if that cannot be installed, and with a note", async () => {
    const { add, toolbox, mirror } = await setUp();
    const three = add("helm", saying("v3.15.0"));
    setEnvironment({ PREFLUX_HELM_MIRROR: `${mirror.url}/empty` });
    for (const [tools, advice] of [
      [toolbox(true), "preflux tools install"],
      [toolbox(), "Installing Helm 4 failed"],
    ]) {
      await tools.helm(3);
      expect(tools.notes).toEqual([]);
      expect((await tools.helm(4)).command).toBe(three);
      expect(tools.notes).toEqual([expect.stringMatching(`rendered with Helm 3.15.0.*${advice}`)]);
    }
  });

  test("kubectl will do until there is a kustomize that is new enough", async () => {
    const { add, toolbox } = await setUp();
    add("kustomize", saying("{Version:kustomize/v4.5.7 GitCommit:abc}"));
    const command = add(
      "kubectl",
      saying('{"clientVersion": {"gitVersion": "v1.32.4"}, "kustomizeVersion": "v5.5.0"}'),
    );
    expect(await toolbox().kustomize()).toEqual({
      command,
      args: ["kustomize"],
      version: "5.5.0",
      major: 5,
      foundBy: "PATH",
    });
    add("kustomize", saying("v5.4.1"));
    expect(await toolbox().kustomize()).toMatchObject({ args: ["build"], version: "5.4.1" });
    setEnvironment({ PREFLUX_KUSTOMIZE: command });
    expect((await toolbox().kustomize()).args).toEqual(["kustomize"]);
  });

  test("relative PATH entries are passed over, and offline nothing is installed", async () => {
    const { add, toolbox, mirror } = await setUp();
    setEnvironment({ PATH: `${delimiter}${relative(process.cwd(), dirname(add("helm", saying("v4.0.1"))))}` });
    expect(await toolbox().find()).toEqual({ kustomize: undefined, helm: [], flux: undefined });
    const refusal = { name: "PrefluxError", nextStep: expect.stringContaining("preflux tools install") };
    await expect(toolbox(true).helm(4)).rejects.toMatchObject(refusal);
    await expect(toolbox(true).installAll()).rejects.toMatchObject(refusal);
    expect(mirror.requests).toEqual([]);
  });

  test("a program is asked its version once until it changes, and a shim on every run", async () => {
    const { add, toolbox, home } = await setUp();
    const calls = join(home, "calls");
    const counting = (version: string, padding = 0) =>
      `${saying(version)}echo >> '${calls}'\nexit\n${"#".repeat(padding)}`;
    const helm = add("helm", counting("v4.0.1", 5_000_000));
    const twoRuns = async () => {
      fs.writeFileSync(calls, "");
      await toolbox().helm(4);
      return [(await toolbox().helm(4)).version, fs.statSync(calls).size];
    };
    expect(await twoRuns()).toEqual(["4.0.1", 1]);
    fs.writeFileSync(helm, counting("v4.0.10", 5_000_000));
    expect(await twoRuns()).toEqual(["4.0.10", 1]);
    fs.renameSync(helm, join(dirname(helm), "version-manager"));
    fs.symlinkSync("version-manager", helm);
    expect(await twoRuns()).toEqual(["4.0.10", 2]);
    fs.rmSync(helm);
    fs.writeFileSync(helm, counting("v4.0.2"), { mode: 0o755 });
    expect(await twoRuns()).toEqual(["4.0.2", 2]);
  });
});

describe.skipIf(process.platform === "win32")("installing", () => {
  test("a release is installed once, with a word to the user", async () => {
    const { toolbox, logged, cache, mirror } = await setUp();
    const run = toolbox();
    const [helm, other] = await Promise.all([run.helm(3), run.helm(3)]);
    expect(helm).toEqual({
      command: installedPath(cache, HELM_PINS[3]),
      args: [],
      version: "3.19.0",
      major: 3,
      foundBy: "cache",
    });
    expect([other, await toolbox(true).helm(3)]).toEqual([helm, helm]);
    expect(logged).toEqual([`Installed helm 3.19.0 from its release archive in ${dirname(helm.command)}`]);
    expect(mirror.requests).toHaveLength(2);
  });

  test("concurrent runs agree, mend a damaged program and clear what a killed run left", async () => {
    const { toolbox, cache, write } = await setUp();
    write({ "cache/tools/helm-4.2.0/partial-killed/helm": "half" });
    const helm = installedPath(cache, HELM_PINS[4]);
    fs.utimesSync(join(dirname(helm), "partial-killed"), 0, 0);
    fs.writeFileSync(helm, "#!/bin/sh\nexit 1\n", { mode: 0o755 });
    for (const tools of await Promise.all([1, 2, 3].map(() => toolbox().installAll())))
      expect(tools.map(({ version }) => version)).toEqual(["5.8.1", "3.19.0", "4.2.0"]);
    expect(fs.readdirSync(dirname(helm))).toEqual(["helm"]);
    expect((await toolbox(true).helm(4)).command).toBe(helm);
  });

  test.each([
    [/tar\.gz$/, { body: tgzOf({ kustomize: saying("v5.8.1 altered") }) }, /does not match its published checksum/],
    [/checksums/, { body: "<html>" }, /has no checksum/],
    [/checksums/, { status: 404 }, /HTTP 404/],
    [/tar\.gz$/, "drop" as const, /broke off/],
  ])("a fault at %s installs nothing (%#)", async (path, fault, cause) => {
    const { toolbox, mirror, cache } = await setUp();
    mirror.fail(path, fault);
    await expect(toolbox().kustomize()).rejects.toMatchObject({
      name: "PrefluxError",
      message: expect.stringMatching(cause),
    });
    expect(fs.readdirSync(dirname(installedPath(cache, KUSTOMIZE_PIN)))).toEqual([]);
  });

  test("a cache that cannot be written is a clear error", async () => {
    const { toolbox, write } = await setUp();
    write({ cache: "a file" });
    await expect(toolbox().kustomize()).rejects.toMatchObject({
      nextStep: expect.stringContaining("PREFLUX_CACHE_DIR"),
    });
  });

  test("micromamba comes first, and the release if it fails", async () => {
    const { add, toolbox, logged } = await setUp();
    const createsOnlyKustomize = `#!${process.execPath}
      const fs = require("node:fs");
      if (!process.argv.includes("kustomize==5.8.1")) process.exit(1);
      const bin = process.argv[process.argv.indexOf("--prefix") + 1] + "/bin";
      fs.mkdirSync(bin, { recursive: true });
      fs.writeFileSync(bin + "/kustomize", ${JSON.stringify(saying("v5.8.1"))}, { mode: 0o755 });`;
    add("micromamba", createsOnlyKustomize);
    await toolbox().installAll();
    expect(logged.map((line) => /from (.*) in /.exec(line)?.[1])).toEqual([
      "conda-forge",
      "its release archive",
      "its release archive",
    ]);
  });
});

test("releases are looked for where their makers put them", () => {
  setEnvironment({ PREFLUX_HELM_MIRROR: undefined, PREFLUX_KUSTOMIZE_MIRROR: undefined });
  expect(toolReleaseOf(HELM_PINS[4], { platform: "darwin", arch: "arm64" })).toMatchObject({
    checksumsUrl: "https://get.helm.sh/helm-v4.2.0-darwin-arm64.tar.gz.sha256sum",
    member: "darwin-arm64/helm",
  });
  expect(toolReleaseOf(KUSTOMIZE_PIN, { platform: "win32", arch: "x64" })).toMatchObject({
    archiveUrl:
      "https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize/v5.8.1/kustomize_v5.8.1_windows_amd64.zip",
    member: "kustomize.exe",
  });
  expect(() => toolReleaseOf(KUSTOMIZE_PIN, { platform: "aix", arch: "ppc64" })).toThrow(/aix on ppc64/);
});

test("a Windows release is taken from its zip", async () => {
  const { publish } = await setUp();
  const windows = { platform: "win32", arch: "arm64" };
  // Made by Python's zipfile: a stored README.md, and a deflated helm.exe that says "program" nine times.
  const zip =
    "UEsDBBQAAAAAAMgQmV2DFtyMAQAAAAEAAAAJAAAAUkVBRE1FLm1keFBLAwQUAAAACADIEJldVTNMHAwAAAA/AAAAFgAAAHdpbmRvd3MtYXJtNj" +
    "QvaGVsbS5leGUrKMpPL0rMLSCTAgBQSwECFAMUAAAAAADIEJldgxbcjAEAAAABAAAACQAAAAAAAAAAAAAAgAEAAAAAUkVBRE1FLm1kUEsBAhQD" +
    "FAAAAAgAyBCZXVUzTBwMAAAAPwAAABYAAAAAAAAAAAAAAIABKAAAAHdpbmRvd3MtYXJtNjQvaGVsbS5leGVQSwUGAAAAAAIAAgB7AAAAaAAAAA" +
    "AA";
  publish(toolReleaseOf(HELM_PINS[4], windows), Buffer.from(zip, "base64"));
  const program = await downloadRelease(HELM_PINS[4], testDirectory(), windows);
  expect([basename(program), fs.readFileSync(program, "utf8")]).toEqual(["helm.exe", "program".repeat(9)]);
});
