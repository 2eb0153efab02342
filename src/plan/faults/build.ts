import type { Applier, Cluster } from "../../cluster/model.js";
import { stringAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import type { BuildProblem } from "../../kustomize/problem.js";
import { linesOf } from "../../sources/place.js";
import { type Fault, nameSite, rejected, type Site, specSite } from "../observation.js";
import { refusedRemoteBases } from "./lockdown.js";

/** Stays the same when the file at fault moves, so that file is known by the key on its faulty line. */
function gistOf({ cause, places: [place] }: BuildProblem): string {
  const key = place && /^\s*([\w.-]*):/.exec(linesOf(place.file)[place.line - 1] ?? "")?.[1];
  const path = place?.file.repoPath;
  return (path ? cause.replace(path, key ?? "") : cause).replace(/\bline \d+/g, "");
}

/** Kustomize does not get as far as giving objects. */
export function buildFaults(cluster: Cluster, applier: Applier): Fault[] {
  const subject = describeObject(applier);
  const { declaredAt } = cluster.entry;
  return [...applier.problems, ...refusedRemoteBases(cluster, applier)].map((problem): Fault => {
    const { rule, cause, help, places, specPath } = problem;
    const own = places.map((place, index): Site => ({ place, label: index === 0 ? "" : "see also" }));
    const inSpec = specSite(applier, specPath ?? ["path"], specPath ? "" : "built from here");
    const fallback = inSpec.length === 0 && own.length === 0 && declaredAt ? [{ place: declaredAt, label: "" }] : [];
    return {
      rule,
      subject,
      detail: gistOf(problem),
      message: rule === "yaml-invalid" ? cause : `${subject} does not build: ${cause}`,
      help,
      notes: [`until it builds, Flux applies and prunes nothing for ${subject}`],
      sites:
        specPath && specPath[0] !== "path"
          ? [...inSpec, ...own]
          : [...own, ...(specPath || own.length === 0 ? inSpec : []), ...fallback],
      build: applier.id,
      stops: applier.id,
    };
  });
}

/** Kustomize passes an object with no apiVersion, and the controller then refuses it. */
export function incompleteObjects(applier: Applier): Fault[] {
  return applier.objects
    .filter(({ body }) => !stringAt(body, "apiVersion") || !stringAt(body, "metadata", "name"))
    .map((object) => ({
      ...rejected(object),
      rule: "build-failed",
      message: `${describeObject(applier)} does not build: ${describeObject(object)} has no ${object.apiVersion ? "name that is text" : "apiVersion"}`,
      help: "complete the object",
      sites: [nameSite(object, "")],
    }));
}
