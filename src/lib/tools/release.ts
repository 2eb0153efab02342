import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../hash.js";
import { HttpClient } from "../host/http.js";
import { withoutCredentials } from "../host/http-address.js";
import { executableName, type Pin, variableFor } from "./pins.js";

export interface Machine {
  readonly platform: string;
  readonly arch: string;
}

/** Where a version of helm or kustomize and its checksum are published. */
export interface ToolRelease {
  readonly archiveUrl: string;
  readonly checksumsUrl: string;
  readonly archiveName: string;
  /** The program's path inside the archive. */
  readonly member: string;
}

const DOWNLOAD_URLS = {
  helm: "https://get.helm.sh",
  kustomize: "https://github.com/kubernetes-sigs/kustomize/releases/download",
} as const;
const SYSTEMS: Record<string, string> = { linux: "linux", darwin: "darwin", win32: "windows" };
const PROCESSORS: Record<string, string> = { x64: "amd64", arm64: "arm64" };

export function toolReleaseOf({ program, version }: Pin, { platform, arch }: Machine): ToolRelease {
  const [system, processor] = [SYSTEMS[platform], PROCESSORS[arch]];
  if (!system || !processor) throw new Error(`preflux knows of no release archive for ${platform} on ${arch}`);
  const location = (process.env[`${variableFor(program)}_MIRROR`] || DOWNLOAD_URLS[program]).replace(/\/+$/, "");
  const ending = system === "windows" ? "zip" : "tar.gz";
  const member = executableName(program, platform);
  if (program === "helm") {
    const archiveName = `helm-v${version}-${system}-${processor}.${ending}`;
    const archiveUrl = `${location}/${archiveName}`;
    const checksumsUrl = `${archiveUrl}.sha256sum`;
    return { archiveName, archiveUrl, checksumsUrl, member: `${system}-${processor}/${member}` };
  }
  const archiveName = `kustomize_v${version}_${system}_${processor}.${ending}`;
  const folder = `${location}/kustomize/v${version}`;
  return { archiveName, archiveUrl: `${folder}/${archiveName}`, checksumsUrl: `${folder}/checksums.txt`, member };
}

/** Downloads and verifies a release, unpacks its program below `directory`, and returns the program's path. */
export async function downloadRelease(pin: Pin, directory: string, machine: Machine = process): Promise<string> {
  const { archiveName, archiveUrl, checksumsUrl, member } = toolReleaseOf(pin, machine);
  const http = new HttpClient(false);
  const expected = checksumIn((await download(http, checksumsUrl)).toString(), archiveName);
  if (!expected) throw new Error(`${withoutCredentials(checksumsUrl)} has no checksum for ${archiveName}`);
  const archive = await download(http, archiveUrl);
  if (sha256(archive) !== expected) throw new Error(`${archiveName} does not match its published checksum`);

  if (archiveName.endsWith(".zip")) {
    const program = join(directory, executableName(pin.program, machine.platform));
    const { unzipSync } = await import("fflate");
    const content = unzipSync(archive, { filter: ({ name }) => name === member })[member];
    if (!content) throw new Error(`${archiveName} holds no ${member}`);
    writeFileSync(program, content);
    return program;
  }
  const file = join(directory, archiveName);
  writeFileSync(file, archive);
  const { extract } = await import("tar");
  await extract({ file, cwd: directory, strict: true, preserveOwner: false }, [member]);
  return join(directory, member);
}

async function download(http: HttpClient, url: string): Promise<Buffer> {
  const { status, body } = await http.request(new URL(url));
  if (status !== 200) throw new Error(`${withoutCredentials(url)} answered HTTP ${status}`);
  return body;
}

/** Reads the output of `sha256sum`. */
function checksumIn(listing: string, name: string): string | undefined {
  const lines = [...listing.matchAll(/^([0-9a-f]{64}) [ *]?(\S+)/gim)];
  return lines.find((line) => line[2] === name)?.[1]?.toLowerCase();
}
