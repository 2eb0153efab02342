import type { Location } from "./report.js";

/** The address at which a reader can see a line, if there is one. */
export type LinkTo = (location: Location) => string | undefined;

/** A path as part of a URL, also safe between the brackets of a Markdown link. */
export function urlPath(path: string): string {
  // The round trip replaces lone surrogates, on which encodeURIComponent throws.
  const encoded = encodeURIComponent(Buffer.from(path).toString()).replaceAll("%2F", "/");
  return encoded.replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** Links into GitHub's view of the two commits that were compared, where the report's line numbers hold. */
export function githubLinks(repositoryUrl: string, commits: { base: string | null; head: string | null }): LinkTo {
  return ({ file, line, side }) => {
    const commit = side === "base" ? commits.base : commits.head;
    // Without `plain`, GitHub renders Markdown and ignores the line.
    const query = /\.(md|markdown)$/i.test(file) ? "?plain=1" : "";
    return commit ? `${repositoryUrl}/blob/${commit}/${urlPath(file)}${query}#L${line}` : undefined;
  };
}
