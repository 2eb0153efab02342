import { isUnknownText } from "../../cluster/model.js";
import type { ValuesFailure } from "../../cluster/release-values.js";
import { type FieldPath, formatPath, stringAt, valueAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import { nearest } from "../../core/nearest.js";
import type { ChartError } from "../../helm/charts/chart.js";
import type { Release } from "../../helm/release.js";
import { templatesMention } from "../../helm/rendering/helm-template.js";
import type { Render } from "../../helm/rendering/render.js";
import { type RenderFailure, templateFile } from "../../helm/rendering/render-error.js";
import type { RenderedObject } from "../../helm/rendering/rendered.js";
import { RANDOM } from "../../helm/rendering/variation.js";
import { linesOf, type Place, textOf } from "../../sources/place.js";
import type { Fault, Site } from "../observation.js";
import { pairUp } from "../releases/comparison.js";
import { IF_A_REVERT, immutableEdit, refusalOf } from "./immutable-fields.js";
import { type InvalidLabel, invalidLabels, unquotedLabels } from "./labels.js";

export function fatalFor({ object }: Release): Pick<Fault, "subject" | "object" | "isFatal"> {
  return { subject: describeObject(object), object, isFatal: true };
}

/** Where a release names its chart, or one field of that. */
export function chartSite({ request, object }: Release, path: FieldPath, label: string): Site {
  if (!request) return { object, path: ["spec"], label };
  return { object: request.holder, path: [...request.specPath, ...(request.isBuilt ? path : ["name"])], label };
}

/** The line that picks the version of a published chart, or else the one that names the chart. */
export function versionSite(release: Release, label: string): Site {
  const { request, cluster } = release;
  const source = request && !request.isBuilt ? cluster.index.find(request.sourceRef) : undefined;
  const field = ["digest", "semver", "tag"].find((each) => valueAt(source?.body, "spec", "ref", each));
  if (source && field) return { object: source, path: ["spec", "ref", field], label };
  return chartSite(release, [request?.sourceRef.kind === "HelmRepository" ? "version" : "chart"], label);
}

export function valuesFault(release: Release, { reference, cause, line }: ValuesFailure): Fault {
  const { object: holder, data, key, ref, position } = reference;
  const keys = holder ? ["data", "stringData"].flatMap((field) => Object.keys(valueAt(holder.body, field) ?? {})) : [];
  const meant = nearest(key, keys) ?? (keys.length === 1 ? keys[0] : undefined);
  const inHolder: Site[] = holder
    ? [{ object: holder, path: data?.path ?? ["data"], inside: line ? { line } : undefined, label: "" }]
    : [];
  const parseHelp = reference.targetPath
    ? "content for a targetPath goes through Helm's --set parser: escape each comma as \\,"
    : "the content must be a YAML map";
  return {
    ...fatalFor(release),
    rule: "values-from-invalid",
    detail: `${describeObject(ref)} ${key}`,
    message: `${describeObject(release.object)} cannot compose its values: ${describeObject(ref)} ${cause}`,
    help: data ? parseHelp : `add the key${meant ? `, or set valuesKey: ${meant}` : ", or correct valuesKey"}`,
    notes: ["Flux will report ValuesError and leave the installed release as it is"],
    sites: [
      ...inHolder,
      { object: release.object, path: ["spec", "valuesFrom", position, "name"], label: "read from here" },
    ],
  };
}

export function chartFault(release: Release, error: ChartError): Fault {
  const subject = describeObject(release.object);
  const own = error.places.map((place): Site => ({ place, label: "" }));
  const isVersion = error.specPath?.length === 0 || error.specPath?.[0] === "version";
  const inSpec = isVersion
    ? versionSite(release, "")
    : chartSite(release, error.specPath ?? ["chart"], error.specPath ? "" : "used here");
  return {
    ...fatalFor(release),
    rule: error.rule,
    detail: error.message,
    cause: error.message,
    message:
      error.rule === "yaml-invalid" ? error.message : `Flux cannot build the chart of ${subject}: ${error.message}`,
    help: error.help,
    sites: error.specPath ? [inSpec, ...own] : [...own, inSpec],
  };
}

export function renderFault(release: Release, { cause, help, places, specPath }: RenderFailure): Fault {
  const inSpec: Site = specPath
    ? { object: release.object, path: ["spec", ...specPath], label: "" }
    : versionSite(release, "rendered for this release");
  const own = places.map((place): Site => ({ place, label: "" }));
  return {
    ...fatalFor(release),
    rule: "render-failed",
    detail: cause.replace(/:\d+(:\d+)?|line \d+/g, ""),
    message: `${describeObject(release.object)} does not render: ${cause}`,
    help,
    notes: ["Flux retries such a failure for ever, and leaves an installed release as it is"],
    sites: specPath ? [inSpec, ...own] : [...own, inSpec],
  };
}

/** The line of an object's template that holds `text`, or else its first. */
export function templateSites(render: Render, object: RenderedObject, text: string, label: string): Site[] {
  const file = templateFile(render.request.chart, object.template);
  if (!file) return [];
  const lines = linesOf(file);
  const index = Math.max(
    0,
    lines.findIndex((line) => line.includes(text)),
  );
  const place: Place = { file, line: index + 1, column: Math.max(0, lines[index]?.search(/\S/) ?? 0) + 1, width: 0 };
  return [{ place, label }];
}

export function isUnknownIn({ release }: Render["request"]): (text: string) => boolean {
  const holders = [release.object, ...release.values().layers.flatMap(({ object }) => object ?? [])];
  return (text) => text.includes(RANDOM) || holders.some((holder) => isUnknownText(holder, text));
}

function servingFault(release: Release, render: Render, object: RenderedObject): Fault[] {
  const problem = release.destination === "" ? release.cluster.api.servingProblem(object) : undefined;
  if (problem?.rule !== "api-not-served") return [];
  // A chart may bring the CRD itself. And `helm template` claims removed APIs too, so a chart that asks may be misled.
  const { chart } = render.request;
  const bringsCrd = render.objects?.some(({ body }) => valueAt(body, "spec", "group") === object.group);
  const asksForIt = new RegExp(`APIVersions\\.Has\\s*\\(?\\s*"${object.apiVersion.replace(/\W/g, "\\$&")}`);
  if (
    bringsCrd ||
    textOf(templateFile(chart, object.template)).includes("APIVersions") ||
    templatesMention(chart, asksForIt)
  )
    return [];
  const fault = {
    ...fatalFor(release),
    rule: problem.rule,
    detail: `${object.kind} ${problem.detail}`,
    help: problem.help,
  } as const;
  const message = `${describeObject(object)} in the chart of ${describeObject(release.object)} ${problem.message}`;
  return [
    {
      ...fault,
      message,
      sites: [...templateSites(render, object, "apiVersion", ""), versionSite(release, "rendered for this release")],
    },
  ];
}

/** What a chart renders, less the tests that Flux will not run. */
export function appliedObjects({ request: { release }, objects = [] }: Render): RenderedObject[] {
  const runsTests = valueAt(release.spec, "test", "enable") === true;
  const isTest = ({ body }: RenderedObject): boolean =>
    /^test(-success)?$/.test(stringAt(body, "metadata", "annotations", "helm.sh/hook") ?? "");
  return objects.filter((object) => runsTests || !isTest(object));
}

function labelFault(render: Render, object: RenderedObject, { key, value, cause }: InvalidLabel, help: string): Fault {
  const { release, version, chart } = render.request;
  const fault = {
    ...fatalFor(release),
    rule: "label-invalid",
    detail: key,
    cause: `${chart.name} ${key}`,
    message: `the label ${key} that ${describeObject(release.object)} renders for ${describeObject(object)} ${cause}`,
  } as const;
  const inTemplate = templateSites(render, object, key, "");
  if (!version.includes("+") || !value.includes(version))
    return { ...fault, help, sites: [...inTemplate, versionSite(release, "rendered for this release")] };
  const whySuffix = release.request?.valuesFiles.length ? "valuesFiles" : "reconcileStrategy";
  return {
    ...fault,
    help: 'in the template, pipe the version through replace "+" "_" and trunc 63',
    notes: ["Flux adds a + suffix to .Chart.Version, which a local helm template does not"],
    sites: [...inTemplate, chartSite(release, [whySuffix], "brings the suffix")],
  };
}

/** What the API server would refuse among the objects that a chart renders. */
export function outputFaults(render: Render): Fault[] {
  const isUnknown = isUnknownIn(render.request);
  return appliedObjects(render).flatMap((object) => [
    ...servingFault(render.request.release, render, object),
    ...invalidLabels(object, isUnknown).map((label) =>
      labelFault(render, object, label, "shorten or clean the value, or use an annotation"),
    ),
    ...unquotedLabels(object).map((label) => labelFault(render, object, label, "quote it in the template")),
  ]);
}

/** Upgrades that the API server refuses because of what the last release left there. Hooks are created anew. */
export function upgradeFaults(before: Render, after: Render): Fault[] {
  const { release } = after.request;
  const [wasUnknown, isUnknown] = [isUnknownIn(before.request), isUnknownIn(after.request)];
  return pairUp(before.objects ?? [], after.objects ?? []).flatMap((pair): Fault[] => {
    const edit =
      pair.before?.role === "resource" &&
      pair.after?.role === "resource" &&
      immutableEdit(pair.before, pair.after, (text) => wasUnknown(text) || isUnknown(text));
    if (!edit || !pair.after) return [];
    const field = formatPath(edit.field);
    const isStatefulSet = pair.after.kind === "StatefulSet";
    return [
      {
        ...fatalFor(release),
        rule: "immutable-field",
        detail: `${describeObject(pair.after)} ${field}`,
        // One helper or value can make the same edit to many objects and releases.
        cause: `${after.request.chart.name} ${edit.path.at(-1)}`,
        message: `the upgrade of ${describeObject(release.object)} fails: ${field} of ${describeObject(pair.after)} cannot be changed`,
        help: `undo the edit, or delete the object just before the merge${isStatefulSet ? " with kubectl delete --cascade=orphan, which keeps its pods and claims" : ""}; upgrade.force does not get around it`,
        notes: [
          `the edit is to ${formatPath(edit.path)}`,
          `Flux will log: Helm upgrade failed: cannot patch "${pair.after.name}" with kind ${pair.after.kind}: ${refusalOf(pair.after, edit)}`,
          IF_A_REVERT,
        ],
        sites: [
          ...templateSites(after, pair.after, String(edit.field.at(-1)), "immutable"),
          versionSite(release, "rendered for this release"),
        ],
      },
    ];
  });
}
