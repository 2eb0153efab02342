// Turns what was found into the report's entries.
import { isFromChart, lineageOf, type Owner, type Resource } from "../../../build/declared/model.js";
import { entriesLeadingTo } from "../../../build/kustomize/entries.js";
import { originOfEntry } from "../../../build/origins/assignments.js";
import { spanOfOrigin } from "../../../build/origins/locate.js";
import { describeObject } from "../../../flux/kube-object.js";
import { formatPath, stringAt } from "../../../lib/json.js";
import type { Dependent, Step, Use } from "../../../report/terminal/inventory/why.js";
import { type ClusterView, locationOf } from "../inventory/view.js";
import { lineOf } from "../line-of.js";
import { changesTo } from "./changes.js";
import type { Dependents, Link } from "./dependents.js";
import type { Found } from "./path-uses.js";

export function describeLink(view: ClusterView, { object, path }: Link): Dependent {
  const renderedBy = isFromChart(object) ? view.appliedBy(object) : null;
  return { ...view.nameOf(object), field: formatPath(path), renderedBy, location: locationOf(object, path) };
}

function entriesTo({ inputs, manifest }: Owner, file: string): Step[] {
  return (inputs ? entriesLeadingTo(inputs, file) : []).flatMap((entry) => {
    const origin = originOfEntry(entry, manifest, ...entry.path.slice(2));
    // The kustomization file that Flux generates has no lines to show.
    if (!origin || (!entry.layer.file && entry.path[0] === "resources")) return [];
    const listed = stringAt(entry.layer.content, ...entry.path);
    return { subject: `${entry.path[0]}: ${listed}`, location: lineOf(spanOfOrigin(origin)) };
  });
}

function notesOn(view: ClusterView, owner: Owner): string[] {
  const name = describeObject(view.nameOfOwner(owner));
  const { source, spec, state, destination, manifest } = owner;
  return [
    spec.suspend === true && `${name} is suspended`,
    state === "failed" && `${name} does not build, so Flux applies none of it`,
    source?.relation === "pinned" &&
      `${name} reads this repository at ${source.follows}, so a merge does not change it`,
    destination !== (manifest?.target ?? "") && `${name} applies its objects to another cluster, by kubeConfig`,
  ].filter((note) => typeof note === "string");
}

/** Without `dependents`, as for a directory, the objects are only named. */
export function describeUse(
  view: ClusterView,
  { reader, roles, file, objects, notes }: Found,
  dependents: Dependents | undefined,
): Use {
  const release = "object" in reader ? reader : undefined;
  const owners = lineageOf(view.declared, "object" in reader ? reader.object.ownerId : reader.id).reverse();
  const step = (object: Resource): Step => ({
    subject: describeObject(view.nameOf(object)),
    location: locationOf(object),
  });
  const through = owners.map((owner) =>
    owner.manifest
      ? step(owner.manifest)
      : { subject: `${describeObject(owner)}, which is not in Git`, location: null },
  );
  const { secrets } = view;
  const suspended = release?.spec.suspend === true ? [`${step(release.object).subject} is suspended`] : [];
  return {
    cluster: view.name,
    roles: [...roles],
    through: [...through, ...(release ? [step(release.object)] : [])],
    listedAt: ("object" in reader || file === undefined ? [] : entriesTo(reader, file)).map((each) => ({
      ...each,
      subject: secrets.hide(each.subject),
    })),
    notes: [...owners.flatMap((owner) => notesOn(view, owner)), ...suspended, ...notes].map((note) =>
      secrets.hide(note),
    ),
    objects: objects.map((object) => ({
      ...view.nameOf(object),
      location: locationOf(object),
      changes: (dependents && object !== release?.object ? changesTo(object) : []).map((change) => ({
        ...change,
        fields: change.fields.map((field) => secrets.hide(field)),
      })),
      dependents: dependents?.of(object).map((link) => describeLink(view, link)) ?? [],
    })),
  };
}
