import type { Location } from "./report.js";

/** The address at which a reader can see a line, if there is one. */
export type LinkTo = (location: Location) => string | undefined;

/** A path as part of a URL, also safe between the brackets of a Markdown link. */
export function urlPath(path: string): string {
  // The round trip replaces lone surrogates, on which encodeURIComponent throws.
  const encoded = encodeURIComponent(Buffer.from(path).toString()).replaceAll("%2F", "/");
  return encoded.replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** The two commits that were compared, where the report's line numbers hold. */
export interface LinkedCommits {
  readonly base: string | null;
  readonly head: string | null;
}

/** Without `sourceQuery`, a forge renders a Markdown file and ignores the line. */
function linksUnder(prefix: string, sourceQuery: string, commits: LinkedCommits): LinkTo {
  return ({ file, line, side }) => {
    const commit = side === "base" ? commits.base : commits.head;
    const query = /\.(md|markdown)$/i.test(file) ? sourceQuery : "";
    return commit ? `${prefix}/${commit}/${urlPath(file)}${query}#L${line}` : undefined;
  };
}

export function githubLinks(repositoryUrl: string, commits: LinkedCommits): LinkTo {
  return linksUnder(`${repositoryUrl}/blob`, "?plain=1", commits);
}

export function gitlabLinks(repositoryUrl: string, commits: LinkedCommits): LinkTo {
  return linksUnder(`${repositoryUrl}/-/blob`, "?plain=1", commits);
}

export function forgejoLinks(repositoryUrl: string, commits: LinkedCommits): LinkTo {
  return linksUnder(`${repositoryUrl}/src/commit`, "?display=source", commits);
}
