import { isObject, type Json, type JsonObject, setKey, valueAt } from "../../lib/json.js";
import { type Setting, SettingError } from "./strvals.js";

/**
 * Writes a setting into `target` in place, as Helm does. Maps and lists on the way are changed rather than copied,
 * except that a list which has to grow is replaced by a new one. Throws `SettingError`.
 */
export function applySetting(target: JsonObject, setting: Setting): void {
  writeKey(target, setting, 0);
}

function writeKey(map: JsonObject, setting: Setting, depth: number): void {
  const key = String(setting.path[depth]);
  const value = valueForKey(valueAt(map, key), setting, depth + 1);
  if (key !== "" && value !== undefined) setKey(map, key, value);
}

function valueForKey(existing: Json | undefined, setting: Setting, depth: number): Json | undefined {
  const step = setting.path[depth];
  if (step === undefined) return setting.value;
  if (typeof step === "number") return writeItem(asList(existing === undefined ? [] : existing), setting, depth);
  const map = existing === undefined ? {} : existing;
  if (!isObject(map)) throw new SettingError("the path leads through a value that is not a map");
  writeKey(map, setting, depth);
  if (existing !== undefined && step !== "") return map;
  if (Object.keys(map).length > 0) return map;
  if (!setting.cutShort) throw new SettingError("a key is empty");
  return undefined;
}

function writeItem(list: Json[], setting: Setting, depth: number): Json[] {
  const index = Number(setting.path[depth]);
  const next = setting.path[depth + 1];
  const existing = list[index];
  let item = setting.value ?? null;
  if (typeof next === "number") item = writeItem(asList(existing ?? []), setting, depth + 1);
  else if (next !== undefined) {
    item = isObject(existing) ? existing : {};
    if (index < list.length) list[index] = item;
    writeKey(item, setting, depth + 1);
  }
  if (setting.cutShort) return list;
  const written = index < list.length ? list : Array.from({ length: index + 1 }, (_, at) => list[at] ?? null);
  written[index] = item;
  return written;
}

function asList(value: Json): Json[] {
  if (!Array.isArray(value)) throw new SettingError("the path has an index into a value that is not a list");
  return value;
}
