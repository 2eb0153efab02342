import { join } from "node:path";

/** A version that preflux installs. */
export interface Pin {
  readonly program: "helm" | "kustomize";
  readonly version: string;
}

export const KUSTOMIZE_PIN: Pin = { program: "kustomize", version: "5.8.1" };
export const HELM_PINS: Readonly<Record<3 | 4, Pin>> = {
  3: { program: "helm", version: "3.19.0" },
  4: { program: "helm", version: "4.2.0" },
};

export function executableName(program: string, platform: string = process.platform): string {
  return platform === "win32" ? `${program}.exe` : program;
}

export function installedPath(cacheDirectory: string, { program, version }: Pin): string {
  return join(cacheDirectory, "tools", `${program}-${version}`, executableName(program));
}

export function variableFor(program: Pin["program"]): string {
  return `PREFLUX_${program.toUpperCase()}`;
}
