// YAML that is past each of the limits.
import { LIMITS } from "../../src/lib/limits.js";

export function aliasBomb(anchor = "a") {
  const levels = Array.from(
    { length: 12 },
    (_, i) => `l${i + 1}: &${anchor}${i + 1} [${Array(9).fill(`*${anchor}${i}`)}]`,
  );
  return `l0: &${anchor}0 [x]\n${levels.join("\n")}\n`;
}

export const deepFlow = (depth = 50_000) => `deep: ${"[".repeat(depth)}${"]".repeat(depth)}\n`;
export const deepBlock = (depth = 3000) => Array.from({ length: depth }, (_, i) => `${" ".repeat(i)}k:\n`).join("");
export const manyItems = () => `items: [${"1,".repeat(5 * LIMITS.documentItems)}1]\n`;
export const hugeFile = () => `# ${"x".repeat(LIMITS.fileBytes)}\n`;
