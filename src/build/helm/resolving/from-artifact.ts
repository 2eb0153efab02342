import type { Tree } from "../../../lib/git/tree.js";
import { type JsonObject, objectAt, stringAt, valueAt } from "../../../lib/json.js";
import { baseName, parentOf } from "../../../lib/paths.js";
import { compareChartVersions, isExactVersion, parseChartVersion } from "../../../lib/semver.js";
import { OCI_REF_PRECEDENCE } from "../../../load/sources/git-ref.js";
import { isUnknownText, type Source } from "../../declared/model.js";
import { ChartError, ChartUnavailable } from "../charts/chart.js";
import { publishedChart } from "../charts/package.js";
import type { ChartRequest, Release } from "../release.js";
import { caught, isChart, NOT_CACHED, NOTHING_KNOWN, type ResolvedChart, unreadSource } from "./resolved-chart.js";

/** An artifact holds the chart at its root, or in the one directory that a packaged chart has. */
function chartDirectoryOf(tree: Tree): Tree {
  const nested = tree.paths.filter((path) => /^[^/]+\/Chart\.yaml$/.test(path));
  return tree.isFile("Chart.yaml") || nested.length !== 1 ? tree : tree.subtree(parentOf(nested[0] ?? ""));
}

/** The field of an OCIRepository's `ref` that takes precedence. */
function followedOciRef(spec: JsonObject | undefined): { field: string; value: string } {
  const field = OCI_REF_PRECEDENCE.find((each) => stringAt(spec, "ref", each)) ?? "tag";
  const value = stringAt(spec, "ref", field) ?? "latest";
  // Update bots write `tag: 1.2.3@sha256:…`.
  const pinned = field === "tag" ? value.split("@")[1] : undefined;
  return pinned ? { field: "digest", value: pinned } : { field, value };
}

export async function fromArtifact(release: Release, request: ChartRequest, source: Source): Promise<ResolvedChart> {
  const spec = objectAt(source.object?.body, "spec");
  const url = stringAt(spec, "url") ?? "";
  const { field, value } = followedOciRef(spec);
  const isOci = request.sourceRef.kind === "OCIRepository";
  const tagVersion =
    isOci && field === "tag" && parseChartVersion(value.replace("_", "+")) ? value.replace("_", "+") : undefined;
  const tracksDigest = !(
    isOci && release.declared.install.featureGate("helm-controller", "DisableChartDigestTracking")
  );
  const digest = source.artifact ? source.revision : isOci && field === "digest" ? value : undefined;
  const filter = field === "semver" && valueAt(spec, "ref", "semverFilter");
  const known = {
    ...NOTHING_KNOWN,
    source,
    url: url || undefined,
    name: isOci && url ? baseName(url.replace(/\/$/, "")) : undefined,
    version: tagVersion && isExactVersion(tagVersion) ? tagVersion : undefined,
    selector: isOci && spec ? JSON.stringify([url, field, value, filter, source.object?.unknowns]) : source.specHash,
    revision: tracksDigest && digest,
  };
  const { artifact } = source;
  const isUncached = isOci && source.unread?.code === "offline";
  const isUnreadTag = !artifact && isOci && field === "tag";
  const refused = isUnreadTag && (plusInTagError(value) ?? (tracksDigest && namedTagError(release, source, value)));
  if (refused) return { ...known, built: refused };
  if (!artifact)
    return { ...known, built: isUncached ? new ChartUnavailable("offline", NOT_CACHED) : unreadSource(source, []) };
  const files = chartDirectoryOf(
    stringAt(spec, "layerSelector", "operation") === "copy" ? artifact.checkout : artifact.tree,
  );
  const built = await caught(() => publishedChart(files, request));
  const isStandIn = release.declared.sources.standIn(request.sourceRef) !== undefined;
  if (!isChart(built)) return { ...known, built };
  const mismatch = isOci && field === "tag" && !isStandIn ? tagMismatch(release, value, built.version) : undefined;
  const version = (isStandIn && known.version) || built.version;
  const inputs = isOci ? undefined : files;
  return { ...known, name: built.name, isNameCertain: true, version, inputs, built: mismatch ?? built };
}

/** Flux sends `ref.tag` as it is written, so this fails whatever the registry holds. */
function plusInTagError(tag: string): ChartError | undefined {
  if (!tag.includes("+") || tag.includes("${")) return undefined;
  return new ChartError(`${tag} is not a valid tag, because a tag cannot hold +`, {
    help: `write ${tag.replaceAll("+", "_")}, which is the tag that Helm pushes for this version`,
    specPath: [],
  });
}

/** Before Flux 2.7 a tag that is not a version fails, whichever chart it names. */
function namedTagError({ declared }: Release, { object }: Source, tag: string): ChartError | undefined {
  const isNamed = object && !tag.includes("${") && !isUnknownText(object, tag) && !/^v?\d/.test(tag);
  if (!isNamed || declared.behaviours.acceptsAnyChartTag) return undefined;
  return new ChartError(`before Flux 2.7 a chart's tag has to be its version, which ${tag} is not`, {
    help: "use the chart's version as the tag, a semver range, or a digest",
    specPath: [],
  });
}

/** helm-controller checks a tag against the chart's version before it puts the digest into that version. */
function tagMismatch({ declared }: Release, tag: string, version: string): ChartError | undefined {
  const [tagged, own] = [parseChartVersion(tag.replace("_", "+")), parseChartVersion(version)];
  const agrees = tagged
    ? own !== undefined && compareChartVersions(tagged, own) === 0
    : declared.behaviours.acceptsAnyChartTag;
  if (agrees) return undefined;
  return new ChartError(`the tag ${tag} does not match the chart's version ${version}`, {
    help: "use the chart's version as the tag, or pin a digest",
    specPath: [],
  });
}
