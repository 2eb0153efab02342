import type { Owner, Resource } from "../../build/declared/model.js";
import { refFrom } from "../../build/declared/resource-index.js";
import { describeObject, isFluxKustomization, isHelmRelease, listObjects } from "../../flux/kube-object.js";
import { spanInFile } from "../../lib/files/span.js";
import { type FieldPath, formatPath, listAt, objectAt, sameJson, stringAt, valueAt } from "../../lib/json.js";
import { satisfies } from "../../lib/semver.js";
import { GIT_REF_PRECEDENCE, OCI_REF_PRECEDENCE } from "../../load/sources/git-ref.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append } from "../examples/edits.js";
import { bumpChart, RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { unusedTlsHosts } from "./field-ignored/ingress-tls.js";
import { unknownKeys } from "./field-ignored/unknown-keys.js";

interface Edit {
  readonly plan: ClusterPlan;
  readonly before: Resource | undefined;
  readonly after: Resource;
}

/** A field that has no effect here. It is reported only if the change adds or edits it. */
interface IgnoredField extends Pick<ProblemDetails, "help" | "notDeployed" | "severity" | "notes"> {
  readonly path: FieldPath;
  readonly why: string;
  /** Another field, whose edit is enough to make this one useless. */
  readonly cancelledBy?: FieldPath;
}

function isEdited({ before, after }: Edit, path: FieldPath): boolean {
  return !sameJson(valueAt(before?.body, ...path), valueAt(after.body, ...path));
}

const REF_PRECEDENCE: Readonly<Record<string, readonly string[]>> = {
  "source.toolkit.fluxcd.io/GitRepository": GIT_REF_PRECEDENCE,
  "source.toolkit.fluxcd.io/OCIRepository": OCI_REF_PRECEDENCE,
};

function ignoredRefFields(edit: Edit): IgnoredField[] {
  const { kind, group, body } = edit.after;
  const order = REF_PRECEDENCE[`${group}/${kind}`] ?? [];
  const [winner, ...outranked] = order.filter((field) => stringAt(body, "spec", "ref", field));
  // A tag that changes along with the digest documents it. A branch tells Flux where to look for a commit.
  if (!winner || isEdited(edit, ["spec", "ref", winner])) return [];
  return outranked
    .filter((field) => !(winner === "commit" && field === "branch"))
    .map((field) => ({
      path: ["spec", "ref", field],
      why: `ref.${winner} takes precedence`,
      help: `edit or remove ref.${winner}`,
    }));
}

/** The path of the HelmChart spec in a HelmRelease or HelmChart. */
function chartSpecPathOf(object: Resource): FieldPath | undefined {
  if (isHelmRelease(object)) return ["spec", "chart", "spec"];
  return object.kind === "HelmChart" && object.group === "source.toolkit.fluxcd.io" ? ["spec"] : undefined;
}

function ignoredChartFields({ plan, after }: Edit): IgnoredField[] {
  const spec = chartSpecPathOf(after);
  const sourceKind = spec && stringAt(after.body, ...spec, "sourceRef", "kind");
  if (!spec || !sourceKind) return [];
  if (sourceKind === "HelmRepository") {
    const path = [...spec, "reconcileStrategy"];
    if (stringAt(after.body, ...path) !== "Revision") return [];
    const why = "Flux reads the strategy only for Git repositories and buckets";
    return [{ path, why, help: "remove it; publish a new version to upgrade" }];
  }
  // A version that agrees with Chart.yaml misleads nobody.
  const release = plan.releases.find(({ head }) => head?.request?.holder.key === after.key);
  const own = release?.charts?.head?.version;
  const asked = stringAt(after.body, ...spec, "version");
  if (asked === undefined || asked === "*" || (own !== undefined && satisfies(own, asked))) return [];
  const why = `a chart from a ${sourceKind} always has the version in its Chart.yaml${own ? `, which is ${own}` : ""}`;
  const ignored = { path: [...spec, "version"], why, help: "set the version in Chart.yaml, or move the source's ref" };
  const shipsChart = release?.base && release.head?.request?.valuesFiles.length;
  const notes = ["with valuesFiles, any edit to the chart's spec still makes Flux rebuild the chart and upgrade"];
  return [shipsChart ? { ...ignored, severity: "notice", notes } : ignored];
}

function ignoredSkipCrds({ plan, after }: Edit): IgnoredField[] {
  const install = isHelmRelease(after) ? objectAt(after.body, "spec", "install") : undefined;
  if (install?.skipCRDs !== true || install.crds || plan.head.behaviours.readsSkipCrds) return [];
  const path = ["spec", "install", "skipCRDs"];
  return [{ path, why: "Flux has not read it since 2.2", help: "use install.crds: Skip" }];
}

function ignoredPostRenderers({ plan, after }: Edit): IgnoredField[] {
  if (plan.head.behaviours.upgradesOnPostRenderers) return [];
  const release = plan.releases.find(({ object }) => object.key === after.key);
  if (release?.helmAction?.type !== "none") return [];
  const why = "Flux 2.2 does not upgrade when it changes, so the edit waits for another upgrade";
  const help = "force an upgrade by setting the forceAt and requestedAt annotations to the same new value";
  return [{ path: ["spec", "postRenderers"], why, help, notDeployed: release.notDeployed }];
}

/** `wait` checks all that the Kustomization applies, so only an entry for something else is lost. */
function ignoredHealthChecks({ plan, after }: Edit): IgnoredField[] {
  if (!isFluxKustomization(after) || valueAt(after.body, "spec", "wait") !== true) return [];
  const checks = listAt(after.body, "spec", "healthChecks");
  const owner = checks.length > 0 ? ownerDefinedBy(plan, after) : undefined;
  if (owner?.state !== "built") return [];
  const lost = checks
    .map((check) => refFrom(after, check))
    .filter(({ kind, name }) => !owner.objects.some((object) => object.kind === kind && object.name === name));
  if (lost.length === 0) return [];
  const why = `with wait: true Flux checks only what it applies, and so never ${listObjects(lost)}`;
  const help = "remove wait to have the list checked, or remove the list";
  return [{ path: ["spec", "healthChecks"], why, help, cancelledBy: ["spec", "wait"] }];
}

function ownerDefinedBy({ head }: ClusterPlan, { key }: Resource): Owner | undefined {
  return head.owners.get(key) ?? [...head.owners.values()].find(({ manifest }) => manifest?.key === key);
}

/** Before Flux 2.9.3, an entry of `spec.images` replaces the kustomization file's entry of that name whole. */
function droppedImageFields({ plan, before, after }: Edit): ProblemDetails[] {
  const overrides = isFluxKustomization(after) ? listAt(after.body, "spec", "images") : [];
  if (overrides.length === 0 || plan.head.behaviours.mergesImageOverrides) return [];
  const layer = ownerDefinedBy(plan, after)?.inputs?.layers.at(-1);
  const entries = listAt(layer?.written, "images");
  return overrides.flatMap((override, position) => {
    const name = stringAt(override, "name");
    const index = entries.findIndex((entry) => stringAt(entry, "name") === name);
    const setsVersion = stringAt(override, "newTag") ?? stringAt(override, "digest");
    const field = [...(setsVersion ? [] : ["newTag", "digest"]), "newName"].find(
      (each) => stringAt(entries[index], each) && !stringAt(override, each),
    );
    if (
      !layer?.file ||
      !field ||
      listAt(before?.body, "spec", "images").some((old) => stringAt(old, "name") === name && !stringAt(old, field))
    )
      return [];
    return {
      subject: after,
      detail: `images ${name}`,
      message: `${field}: ${stringAt(entries[index], field)} in ${layer.path} has no effect: the entry for ${name} in ${describeObject(after)} replaces the file's entry whole`,
      help: `repeat ${field} in spec.images; Flux merges the two entries only from 2.9.3`,
      locations: [
        { object: after, path: ["spec", "images", position, "name"], label: "replaces the entry" },
        { span: spanInFile(layer.file, ["images", index, field]), label: "dropped" },
      ],
    };
  });
}

function ignoredEdits(plan: ClusterPlan, before: Resource | undefined, subject: Resource): ProblemDetails[] {
  const edit = { plan, before, after: subject };
  const ignored = [ignoredRefFields, ignoredChartFields, ignoredSkipCrds, ignoredPostRenderers, ignoredHealthChecks]
    .flatMap((find) => find(edit))
    .filter(({ path, cancelledBy = path }) => isEdited(edit, path) || isEdited(edit, cancelledBy))
    .map(({ path, why, cancelledBy, ...rest }) => ({
      ...rest,
      subject,
      detail: formatPath(path),
      message: `${formatPath(path)} of ${describeObject(subject)} has no effect: ${why}`,
      locations: [
        { object: subject, path, label: "ignored" },
        ...(cancelledBy ? [{ object: subject, path: cancelledBy, label: "takes precedence" }] : []),
      ],
    }));
  return [...ignored, ...droppedImageFields(edit)];
}

export default defineRule({
  id: "field-ignored",
  category: "Will not take effect",
  severity: "warning",
  summary: "A field that is added or edited has no effect here",
  why: "Flux accepts some fields without acting on them: `version` of a Git chart, a `ref` field over which another takes precedence, `Revision` on a HelmRepository, `skipCRDs`, `healthChecks` beside `wait`, and on 2.2 an edit to `postRenderers`. Before 2.9.3, an entry of `spec.images` also cancels the fields of the entry in the kustomization file.",
  firesWhen:
    "The change adds or edits such a field. A notice for `version` beside `valuesFiles`, where the edit selects nothing but does rebuild the chart. Also for an unknown key in the kustomization file at `spec.path`, and when no host under `tls` of an Ingress is in any of its rules.",
  safeWay: "Edit the field that Flux does read; the finding names it.",
  examples: {
    invalid: {
      change: [append(RELEASE, "      version: 1.0.1")],
      at: "apps/web.yaml:11",
      names: "spec.chart.spec.version",
    },
    valid: { when: "when Chart.yaml agrees", also: [bumpChart] },
  },
  owner: unknownKeys,
  kinds: ["Ingress"],
  resource: (ingress, { helm }) => unusedTlsHosts(ingress, helm),
  plan: (plan) =>
    [...plan.objects.changes.values()].flatMap(({ before, after }) => (after ? ignoredEdits(plan, before, after) : [])),
});
