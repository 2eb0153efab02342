import { describe, expect, it } from "vitest";
import { coalesceValues } from "../../src/flux/values/coalesce.js";
import { SubchartValuesError } from "../../src/flux/values/overlay.js";
import { expectAgreementWith } from "./coalesce-property.js";
import { HELM } from "./real-helm.js";

const chart = (name, values, ...subcharts) => ({ name, values, subcharts });

describe.each([3, 4])("Helm %i", (major) => {
  const valuesOf = (root, user) => coalesceValues(root, user, major).values;

  it("removes a default under the user's null, and keeps a null with nothing beneath", () => {
    const root = chart("app", { a: 1 }, chart("db", { b: 1, c: 1 }));
    expect(valuesOf(root, { a: null, z: null, db: { b: null } })).toEqual({ z: null, db: { c: 1, global: {} } });
  });

  it("keeps or drops a null among the defaults", () => {
    expect(valuesOf(chart("app", { a: null, m: { b: null } }), {})).toEqual(
      major === 3 ? { a: null, m: { b: null } } : { m: {} },
    );
  });

  it("aims the parent's null at a subchart's default", () => {
    const { db } = valuesOf(chart("app", { db: { a: null } }, chart("db", { a: 1 })), {});
    expect(db.a).toBe(major === 3 ? undefined : 1);
  });

  it("lets the user's side win when a map meets a scalar", () => {
    expect(valuesOf(chart("app", { a: { x: 1 }, b: 1 }), { a: 2, b: { x: 2 } })).toEqual({ a: 2, b: { x: 2 } });
  });

  it("leaves out the defaults of a disabled subchart, with the condition above the tags", () => {
    const root = chart("app", {}, { ...chart("db", { a: 1 }), condition: "db.enabled", tags: ["data"] });
    expect(valuesOf(root, { db: { enabled: false } }).db).toEqual({ enabled: false });
    expect(valuesOf(root, { tags: { data: false } }).db).toBeUndefined();
    expect(valuesOf(root, { tags: { data: false }, db: { enabled: true } }).db.a).toBe(1);
  });

  it("fails on a scalar in a subchart's place", () => {
    expect(() => valuesOf(chart("app", {}, chart("db", {})), { db: false })).toThrow(SubchartValuesError);
  });
});

describe("contributions", () => {
  const db = chart("db", { port: 1, list: ["a", "b"], gone: 1, global: { env: "db" } });
  const root = chart("app", { db: { port: 2 }, global: { env: "app" } }, db);
  const user = { db: { port: 3, list: ["c"], gone: null, global: { env: "user" } } };
  const { contributionsTo } = coalesceValues(root, user, 4);

  it("lists the winner, then what it overrode", () => {
    expect(contributionsTo(["db", "port"])).toEqual([
      { chart: undefined, path: ["db", "port"], value: 3 },
      { chart: [], path: ["db", "port"], value: 2 },
      { chart: ["db"], path: ["port"], value: 1 },
    ]);
  });

  it("puts the parent's global above even the user's global for a subchart", () => {
    expect(contributionsTo(["db", "global", "env"]).map(({ value }) => value)).toEqual(["app", "user", "db"]);
  });

  it("reaches into lists, which are replaced whole", () => {
    expect(contributionsTo(["db", "list", 0]).map(({ value }) => value)).toEqual(["c", "a"]);
    expect(contributionsTo(["db", "list", 1])).toEqual([]);
  });

  it("shows the null that removed a key", () => {
    expect(contributionsTo(["db", "gone"]).map(({ value }) => value)).toEqual([null, 1]);
  });
});

it("agrees with the real helm on random charts and values", () => expectAgreementWith(HELM, 40));
