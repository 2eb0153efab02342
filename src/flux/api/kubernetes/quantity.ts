const QUANTITY = /^([+-]?\d*\.?\d*)(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;

/** The amount that a quantity such as `500m` or `1Gi` stands for, or undefined if Kubernetes cannot parse it. */
export function parseQuantity(value: string | number): number | undefined {
  if (typeof value === "number") return value;
  const text = value.replace(/^ +| +$/g, "");
  const match = text === "" ? null : QUANTITY.exec(text);
  if (!match) return undefined;
  const [, digits, binary, decimal, exponent = "0"] = match;
  // Kubernetes reads a suffix without digits as zero.
  if (!Number(digits)) return 0;
  if (binary) return Number(digits) * 1024 ** ("KMGTPE".indexOf(binary) + 1);
  return Number(`${digits}e${decimal ? 3 * ("num kMGTPE".indexOf(decimal) - 3) : exponent}`);
}
