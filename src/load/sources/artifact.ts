import { remember } from "../../lib/collections.js";
import { type Span, startOf, textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { nearest } from "../../lib/nearest.js";
import { baseName, childPath, clampPath, isWithin, parentOf } from "../../lib/paths.js";
import { type Exclusion, exclusionsOf } from "./ignore-rules.js";

export interface ArchiveOptions {
  readonly ignore: string;
  readonly sparseCheckout: readonly string[];
  readonly recurseSubmodules: boolean;
}

/** Why an artifact lacks a path. */
export interface Absence {
  /** Continues a sentence whose subject is the path. */
  readonly cause: string;
  readonly help: string | undefined;
  readonly span: Span | undefined;
  /** False when Flux may have the path although preflux does not. */
  readonly isCertain: boolean;
}

const PLAIN: ArchiveOptions = { ignore: "", sparseCheckout: [], recurseSubmodules: false };
const archived = new WeakMap<Tree, Map<string, Artifact>>();

/** The files that source-controller hands to the other controllers, and the reasons for those that it does not. */
export class Artifact {
  readonly tree: Tree;

  private constructor(
    /** The files before any were left out. */
    readonly checkout: Tree,
    private readonly options: ArchiveOptions,
    private readonly exclusion: Exclusion,
  ) {
    this.tree = checkout.filter((path, file) => file.type === "file" && this.isCheckedOut(path) && !exclusion(path));
  }

  static archive(checkout: Tree, options: ArchiveOptions = PLAIN): Artifact {
    const byOptions = remember(archived, checkout, () => new Map<string, Artifact>());
    const key = JSON.stringify([options.ignore, options.sparseCheckout, options.recurseSubmodules]);
    return remember(byOptions, key, () => new Artifact(checkout, options, exclusionsOf(checkout, options.ignore)));
  }

  /** An artifact to which no ignore rules apply. */
  static verbatim(files: Tree): Artifact {
    return new Artifact(files, PLAIN, () => undefined);
  }

  has(path: string): boolean {
    return this.tree.isFile(path) || this.tree.isDirectory(path);
  }

  /** The .sourceignore that lists a path, yet fails to leave it out because of the encoding that it is saved in. */
  misencodedIgnoreFileFor(path: string): string | undefined {
    const rule = this.exclusion(path) ? undefined : exclusionsOf(this.checkout, this.options.ignore, textOf)(path);
    return rule?.span?.file.repoPath;
  }

  /** The commit of the submodule that holds `path`, if Flux checks it out and preflux could not. */
  unreadSubmoduleAt(path: string): string | undefined {
    const [, link] = (this.options.recurseSubmodules && !this.has(path) && this.checkout.linkAt(path)) || [];
    return link?.type === "submodule" ? link.id : undefined;
  }

  explainAbsence(path: string): Absence {
    const certain = { help: undefined, span: undefined, isCertain: true };
    const [linkPath, link] = this.checkout.linkAt(path) ?? [];
    if (link?.type === "symlink") {
      const cause = `${linkPath === path ? "is" : `is behind ${linkPath},`} a symlink, which Flux leaves out of its artifact`;
      const help = "name the real path, or replace the link with a copy";
      return { ...certain, cause, help, span: startOf(link) };
    }
    if (link && this.options.recurseSubmodules) {
      const cause = `is in ${linkPath}, a submodule or included repository that preflux has not read`;
      return { ...certain, cause, isCertain: false };
    }
    if (link) {
      const help = "set recurseSubmodules on the GitRepository";
      return { ...certain, cause: `is in the submodule ${linkPath}`, help };
    }
    const sample = this.checkout.isFile(path) ? path : this.checkout.pathsUnder(path)[0];
    if (sample === undefined) {
      const meant = this.nearestPath(path);
      return { ...certain, cause: "does not exist", help: meant && `did you mean ${meant}?` };
    }
    const rule = this.exclusion(sample);
    if (!rule) return { ...certain, cause: "is outside the source's sparseCheckout", help: "add it to sparseCheckout" };
    const help = `bring it back with a line "!/${path}" in .sourceignore`;
    return { ...certain, cause: `is left out of Flux's artifact by ${rule.writtenIn}`, help, span: rule.span };
  }

  private isCheckedOut(path: string): boolean {
    const { sparseCheckout } = this.options;
    return sparseCheckout.length === 0 || sparseCheckout.some((directory) => isWithin(path, clampPath(directory)));
  }

  private nearestPath(path: string): string | undefined {
    const directory = parentOf(path);
    const skip = directory === "" ? 0 : directory.length + 1;
    const siblings = new Set(this.tree.pathsUnder(directory).map((each) => each.slice(skip).split("/")[0] ?? ""));
    const name = nearest(baseName(path), siblings);
    return name && childPath(directory, name);
  }
}
