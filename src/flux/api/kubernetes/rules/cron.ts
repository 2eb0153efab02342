interface CronField {
  readonly least: number;
  readonly most: number;
  readonly names?: readonly string[];
}

const FIELDS: readonly CronField[] = [
  { least: 0, most: 59 },
  { least: 0, most: 23 },
  { least: 1, most: 31 },
  { least: 1, most: 12, names: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") },
  { least: 0, most: 6, names: "sun mon tue wed thu fri sat".split(" ") },
];

const DESCRIPTOR =
  /^@(yearly|annually|monthly|weekly|daily|midnight|hourly|every [+-]?(0|((\d+(\.\d*)?|\.\d+)(ns|[uµμm]?s|m|h))+))$/;

function numberOf(text: string, field?: CronField): number {
  const index = field?.names?.indexOf(text.toLowerCase()) ?? -1;
  if (field && index >= 0) return field.least + index;
  return /^\+?\d+$/.test(text) ? Number(text) : Number.NaN;
}

function isRange(text: string, field: CronField): boolean {
  const [range = "", step = "1", ...moreSteps] = text.split("/");
  const [from = "", to = from, ...moreEnds] = range.split("-");
  if (moreSteps.length > 0 || !(numberOf(step) > 0)) return false;
  if (from === "*" || from === "?") return true;
  const [first, last] = [numberOf(from, field), numberOf(to, field)];
  return moreEnds.length === 0 && field.least <= first && first <= last && last <= field.most;
}

/** Whether the API server parses a CronJob's schedule. It uses ParseStandard of robfig/cron v3. */
export function isCronSchedule(schedule: string): boolean {
  const text = /^(CRON_)?TZ=/.test(schedule) ? schedule.replace(/^\S+/, "").trim() : schedule;
  if (text.startsWith("@")) return DESCRIPTOR.test(text);
  const parts = text.trim().split(/\s+/);
  const fits = (field: CronField, index: number): boolean =>
    (parts[index] ?? "").split(",").every((range) => range === "" || isRange(range, field));
  return parts.length === FIELDS.length && FIELDS.every(fits);
}
