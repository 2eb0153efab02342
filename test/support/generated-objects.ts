// Makes objects from a CRD's own schema, and so knows nothing of preflux's tables.

/** Between them they match, and fail, each pattern in the CRDs under test. */
const STRINGS = [
  ...["web", "Web_1", "", "5m", "1h30m", "90s", "5", "1d", "é", "x".repeat(60), "x".repeat(300), "a.b-c"],
  ...["https://example.com/a", "ssh://git@example.com/a", "oci://example.com/a", "@artifact/a", "@artifact/../a"],
  ...["@web/a/**", "@web", "+refs/heads/a", "sha256:abc", "{a}/b", "@web/{a}", "GET", "10.0.0.1"],
];
const STRAYS = [null, null, 5, -1, 1.5, 70000, true, "text", [], ["text"], [null], {}, { stray: 1 }];
const NAMES = ["web_1", "Web", "-web", "a.b", "a..b", "x".repeat(253), "x".repeat(254)];

/** mulberry32 */
export function seededRandom(seed) {
  let state = seed;
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  return { chance: (odds) => next() < odds, pick: (items) => items[Math.floor(next() * items.length)] };
}

function fitsString(text, { pattern, minLength = 0, maxLength = Infinity }) {
  if (text.length < minLength || text.length > maxLength) return false;
  // Patterns in Go's own syntax are left to chance.
  return !pattern || /\(\?[a-zP]|\[\[:/.test(pattern) || new RegExp(pattern, "u").test(text);
}

function generateValue(schema, random, odds) {
  if (schema.enum) return random.pick(schema.enum);
  if (schema["x-kubernetes-int-or-string"]) return random.pick([80, "http"]);
  if (schema["x-kubernetes-embedded-resource"]) return { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } };
  const some = (make) => Array.from({ length: random.pick([1, 1, 2]) }, make);
  switch (schema.type) {
    case "string":
      return random.pick(STRINGS.filter((text) => fitsString(text, schema))) ?? "web";
    case "integer":
    case "number":
      return random.pick([0, 1, 3, 10]);
    case "boolean":
      return random.chance(0.5);
    case "array":
      return some(() => generateValue(schema.items, random, odds));
    case "object": {
      if (typeof schema.additionalProperties === "object")
        return Object.fromEntries(
          some((_, i) => [`key${i}`, generateValue(schema.additionalProperties, random, odds)]),
        );
      const fields = Object.entries(schema.properties ?? {});
      const chosen = fields.filter(([name]) => schema.required?.includes(name) || random.chance(odds));
      return Object.fromEntries(chosen.map(([name, field]) => [name, generateValue(field, random, odds)]));
    }
    default:
      return { free: { form: [1, "two"] } };
  }
}

function slotsOf(parent) {
  return Object.entries(parent).flatMap(([key, value]) => [
    { parent, key },
    ...(typeof value === "object" && value !== null ? slotsOf(value) : []),
  ]);
}

function mutate(object, random) {
  const { parent, key } = random.pick([{ parent: object, key: "spec" }, ...slotsOf(object.spec)]);
  const remove = () => (Array.isArray(parent) ? parent.splice(Number(key), 1) : delete parent[key]);
  const set = (values) => () => Object.assign(parent, { [key]: structuredClone(random.pick(values)) });
  const repeatOrMisspell = () =>
    Array.isArray(parent) ? parent.push(parent[key]) : Object.assign(parent, { [`${key}z`]: parent[key] }) && remove();
  const touchMetadata = () =>
    Object.assign(
      object.metadata,
      random.pick([{ name: random.pick(NAMES) }, { name: random.pick(NAMES) }, { labels: null }, { label: {} }]),
    );
  random.pick([remove, set(STRAYS), set(STRAYS), set([null]), set(STRINGS), repeatOrMisspell, touchMetadata])();
}

/** An object that follows the schema but for its cross-field rules and, half of the time, one random edit. */
export function generateObject({ spec: crd }, random) {
  const version = random.pick(crd.versions);
  const object = {
    apiVersion: `${crd.group}/${random.chance(0.04) ? random.pick(["v1beta1", "v1beta2", "v2", "v9"]) : version.name}`,
    kind: crd.names.kind,
    metadata: { name: "web", namespace: "default" },
    spec: generateValue(version.schema.openAPIV3Schema.properties.spec, random, random.pick([0.1, 0.3, 0.6])),
  };
  if (random.chance(0.5)) mutate(object, random);
  return object;
}
