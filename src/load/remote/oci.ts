import { orUndefined } from "../../lib/errors.js";
import { unpackArchive, unpackChart, unpackFrom } from "../../lib/files/archive.js";
import type { Tree } from "../../lib/git/tree.js";
import { type Json, listAt, parseJson, stringAt, valueAt } from "../../lib/json.js";
import { highestMatch, isExactVersion, isValidRange } from "../../lib/semver.js";
import { RegistryRepository } from "./registry.js";
import type { FetchedArtifact, FetchedChart, OciRequest, RemoteChartRequest } from "./remote.js";
import { contentDigest, DIGEST, Missing, type Session } from "./session.js";

const HELM_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const CHART_LAYERS = [HELM_LAYER, "application/tar+gzip"];
const TAG = /^\w[\w.-]{0,127}$/;

// A tag cannot hold `+`, so Helm writes `_`.
const toTag = (version: string): string => version.replaceAll("+", "_");
const toVersion = (tag: string): string => tag.replaceAll("_", "+");

/** A chart from a HelmRepository of type `oci`. */
export async function fetchOciChart(session: Session, request: RemoteChartRequest): Promise<FetchedChart> {
  const repository = RegistryRepository.at(session, `${request.url}/${request.name}`, request.insecure);
  const isExact = isExactVersion(request.version);
  // Flux lists these through Helm's client, which leaves out tags that start with `v`.
  const tag = isExact ? toTag(request.version) : await resolveRange(repository, request.version, "^[^v]", true);
  // Flux does not notice a version that is pushed again, so an exact one is looked up only once.
  const digest = await resolveTag(repository, tag, isExact);
  const layer = await readLayer(repository, digest, CHART_LAYERS, unpackChart);
  return { version: toVersion(tag), indexBytes: 0, ...layer };
}

/** The artifact of an OCIRepository. */
export async function fetchArtifact(session: Session, request: OciRequest): Promise<FetchedArtifact> {
  const repository = RegistryRepository.at(session, request.url, request.insecure);
  const { digest, tag } = await resolveRef(repository, request);
  const mediaTypes = request.mediaType ? [request.mediaType] : [];
  const { files } = await readLayer(repository, digest, mediaTypes, unpackArchive);
  return { digest, tag, files };
}

async function resolveRef(
  repository: RegistryRepository,
  { ref, mediaType, readsBuildMetadata = false }: OciRequest,
): Promise<{ digest: string; tag: string | undefined }> {
  // Dependency update bots write `tag: 1.2.3@sha256:…`.
  const pinned = ref.digest || (ref.semver ? undefined : ref.tag?.split("@")[1]);
  if (pinned && !DIGEST.test(pinned)) throw new Missing(`${pinned} is not a digest`);
  if (pinned) return { digest: pinned, tag: undefined };
  const readsPlus = readsBuildMetadata && mediaType === HELM_LAYER;
  const tag = ref.semver
    ? await resolveRange(repository, ref.semver, ref.semverFilter ?? "", readsPlus)
    : ref.tag || "latest";

  return { digest: await resolveTag(repository, tag, false), tag };
}

/** The highest tag in the range. Unless `readsBuildMetadata` is set, a tag with `_` matches no range. */
function resolveRange(
  repository: RegistryRepository,
  range: string,
  filter: string,
  readsBuildMetadata: boolean,
): Promise<string> {
  const { session } = repository;
  return session.resolution(["oci range", repository.url, range, filter, readsBuildMetadata], async () => {
    if (range !== "" && !isValidRange(range)) throw new Missing(`${range} is neither a version nor a range`);
    const tags = await session.resolution(["oci tags", repository.url], () => repository.tags());
    if (tags.length === 0) throw new Error(`${repository.url} is private or has no tags`);
    const candidates = await filterTags(tags, filter);
    const versions = readsBuildMetadata ? candidates.map(toVersion) : candidates;
    const version = highestMatch(versions.filter(isExactVersion), range);
    if (version === undefined) throw new Missing(`${repository.url} has no tag that matches ${range || "*"}`);
    return toTag(version);
  });
}

/** The filter is a Go regular expression. RE2 has the same syntax, and cannot backtrack for ever. */
async function filterTags(tags: readonly string[], filter: string): Promise<readonly string[]> {
  if (filter === "") return tags;
  const { RE2JS } = await import("re2js");
  const pattern = orUndefined(() => RE2JS.compile(filter));
  if (!pattern) throw new Missing(`the semverFilter ${filter} is not a valid regular expression`);
  return tags.filter((tag) => pattern.matcher(tag).find());
}

async function resolveTag(repository: RegistryRepository, tag: string, isFinal: boolean): Promise<string> {
  const { session } = repository;
  if (!TAG.test(tag)) throw new Missing(`${tag} is not a valid tag`);
  const lookUp = async (): Promise<string> => {
    const announced = await repository.digestOf(tag);
    if (announced) return announced;
    const manifest = await repository.manifest(tag);
    const digest = contentDigest(manifest);
    // Also keep the manifest in memory, because the cache may be read-only.
    session.once(["manifest", repository.url, digest], () => Promise.resolve(manifest));
    session.keep([repository.url, digest], manifest);
    return digest;
  };
  const isKept = (digest: string): boolean => session.kept([repository.url, digest]) !== undefined;
  return session.resolution(["oci tag", repository.url, tag], lookUp, isFinal ? isKept : undefined);
}

async function readManifest(repository: RegistryRepository, digest: string): Promise<Json> {
  if (!DIGEST.test(digest)) throw new Error(`${repository.url} has a manifest that preflux cannot read`);
  const { session, url } = repository;
  const download = (): Promise<Buffer> => session.content([url, digest], () => repository.manifest(digest));
  const bytes = await session.once(["manifest", url, digest], download);
  return parseJson(bytes);
}

/** The first layer with one of the media types, or the first of all if none is given. */
async function readLayer(
  repository: RegistryRepository,
  manifestDigest: string,
  mediaTypes: readonly string[],
  unpack: (bytes: Buffer) => Promise<Tree>,
): Promise<{ files: Tree; archiveBytes: number }> {
  let manifest = await readManifest(repository, manifestDigest);
  if (valueAt(manifest, "manifests") !== undefined) {
    const image = listAt(manifest, "manifests").find(isForDefaultPlatform);
    manifest = await readManifest(repository, stringAt(image, "digest") ?? "");
  }
  const layer = listAt(manifest, "layers").find(
    (each) => mediaTypes.length === 0 || mediaTypes.includes(stringAt(each, "mediaType") ?? ""),
  );
  const subject = `the artifact in ${repository.url}`;
  if (!layer) throw new Missing(`${subject} has no layer${mediaTypes[0] ? ` of type ${mediaTypes[0]}` : ""}`);
  const digest = stringAt(layer, "digest") ?? "";
  if (!DIGEST.test(digest)) throw new Error(`${subject} has a layer without a usable digest`);
  const { session, url } = repository;
  const bytes = await session.once(["blob", url, digest], () =>
    session.content([digest], () => repository.blob(digest)),
  );
  return { files: await unpackFrom(subject, unpack(bytes)), archiveBytes: bytes.length };
}

/** From an index, Flux takes linux/amd64, which is also what an entry without a platform stands for. */
function isForDefaultPlatform(image: Json): boolean {
  const [os = "linux", architecture = "amd64"] = ["os", "architecture"].map((key) => stringAt(image, "platform", key));
  return os === "linux" && architecture === "amd64";
}
