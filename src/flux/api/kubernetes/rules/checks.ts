import { nearest } from "../../../../lib/nearest.js";
import type { Field } from "../field.js";

export type Check = (field: Field) => void;

/** The checks of a struct by the name of the field that they get. Those under `self` get the struct. */
export type StructRules = Readonly<Record<string, Check | readonly Check[]>>;

/** By the name of the struct, such as `Container`. */
export type Rules = Readonly<Record<string, StructRules>>;

const words = (text: string): string[] => text.split(/\s+/);
const alternatives = (names: readonly string[]): string => names.join(", ").replace(/, (?=[^,]*$)/, " or ");

export const required: Check = (field) => field.require();

/** Makes the same checks on several fields. */
export function forAll(names: string, ...checks: Check[]): StructRules {
  return Object.fromEntries(words(names).map((name) => [name, checks]));
}

/** Checks every item of a list or value of a map. */
export function each(...checks: Check[]): Check {
  return (field) => {
    for (const child of field.children) for (const check of checks) child.check(check);
  };
}

/** Checks the field that has this name. */
export function inside(name: string, ...checks: Check[]): Check {
  return (field) => {
    for (const check of checks) field.at(name).check(check);
  };
}

/** A check that holds from Kubernetes 1.`minor`. */
export function since(minor: number, check: Check): Check {
  return (field) => field.minor >= minor && check(field);
}

/** A check that held before Kubernetes 1.`minor`. */
export function before(minor: number, check: Check): Check {
  return (field) => field.minor < minor && check(field);
}

/** Checks a string unless it is empty. `expectation` continues "it must". */
export function textThat(holds: (text: string) => boolean, expectation: string): Check {
  return (field) => field.must(field.text === "" || holds(field.text), expectation);
}

export function oneOf(values: string): Check {
  const allowed = words(values);
  return (field) => {
    if (field.text === "" || allowed.includes(field.text)) return;
    const meant = nearest(field.text, allowed);
    const message = `has an invalid ${field.label}: it must be ${alternatives(allowed)}`;
    field.refuse(message, meant ? `Did you mean ${meant}?` : "Correct the value.", "broken-rule", meant);
  };
}

/** For a field in which Go tells an empty string from an absent one. */
export const notEmpty: Check = (field) => field.must(!field.isPresent || field.isSet, "not be empty");

export function between(least: number, most = Infinity): Check {
  const expectation = most === Infinity ? `be at least ${least}` : `be from ${least} to ${most}`;
  return (field) => field.must((field.number ?? least) >= least && (field.number ?? least) <= most, expectation);
}

export const notNegative: Check = between(0);
export const positive: Check = between(1);

export function atMostItems(most: number): Check {
  return (field) => field.must(field.children.length <= most, `have at most ${most} items`);
}

function refuseSecond(fields: readonly Field[]): void {
  const [first, second] = fields.filter((field) => field.isSet);
  second?.forbid(`together with ${first?.key}`);
}

export function atMostOneOf(names: string): Check {
  const keys = words(names);
  return (struct) => refuseSecond(keys.map((key) => struct.at(key)));
}

/** For a struct whose fields, other than those named, are alternatives. */
export function atMostOneBesides(names: string): Check {
  const keys = words(names);
  return (struct) => refuseSecond(struct.children.filter(({ key }) => !keys.includes(String(key))));
}

export function atLeastOneOf(names: string): Check {
  const keys = words(names);
  return (struct) =>
    struct.must(
      keys.some((key) => struct.at(key).isSet),
      `have ${alternatives(keys)}`,
      "Add one of them.",
    );
}

export function exactlyOneOf(names: string): Check[] {
  return [atLeastOneOf(names), atMostOneOf(names)];
}

/** Refuses each of `fields` whose identity an earlier one has. An empty identity is never a repeat. */
export function refuseRepeats(fields: readonly Field[], what: string, identityOf: (field: Field) => string): void {
  const seen = new Map<string, Field>();
  for (const field of fields)
    field.check(() => {
      const identity = identityOf(field);
      if (identity === "" || field.validation.hasReadUnknown) return;
      const first = seen.get(identity);
      if (first) field.refuse(`has the same ${what} in ${first.label} and ${field.label}`, "Change or remove one.");
      else seen.set(identity, field);
    });
}

/** For a list of structs that must differ in a string field. */
export function uniqueIn(name: string): Check {
  return (list) => refuseRepeats(list.children, name, (item) => item.at(name).text);
}

export const uniqueValues: Check = (list) => refuseRepeats(list.children, "value", (item) => item.text);

/** For a struct in which the field `name` is required when `type` has `value`, and not allowed otherwise. */
export function onlyWhen(type: string, value: string, name: string): Check {
  return (struct) => {
    if (struct.at(type).text === value) struct.at(name).require(`when ${type} is ${value}`);
    else struct.at(name).forbid(`unless ${type} is ${value}`);
  };
}

/** Makes the checks only if the field is set. */
export function ifSet(...checks: Check[]): Check {
  return (field) => {
    if (field.isSet) for (const check of checks) field.check(check);
  };
}
