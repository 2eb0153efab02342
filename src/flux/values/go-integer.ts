/** What Go's `strconv.Atoi` accepts: a decimal integer of 64 bits, with an optional sign. */
export function parseGoInteger(text: string): number | undefined {
  const [, sign, digits] = /^([-+]?)0*(\d{1,19})$/.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const value = BigInt(`${sign}${digits}`);
  return BigInt.asIntN(64, value) === value ? Number(value) : undefined;
}
