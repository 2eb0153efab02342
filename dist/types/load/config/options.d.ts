/** What to check and against what. Each option is the flag of the same name; see docs/cli.md. */
export interface CheckOptions {
    /** Any directory inside the repository. Default: the current directory. */
    repo?: string;
    /** Compare with the merge base of this ref and the head. */
    base?: string;
    /**
     * Compare with exactly this commit, for callers that worked out the base themselves. `null` is no base, and an id
     * of all zeros, as Git gives to hooks, is an empty repository.
     */
    baseCommit?: string | null;
    /** With `baseCommit`: the branch that the change will be merged into, and its tip, which may be past the base. */
    mergeInto?: {
        name: string;
        commit: string;
    };
    /** Go on without a base where a shallow clone stops before it, instead of throwing. */
    baseIsOptional?: boolean;
    head?: string;
    staged?: boolean;
    /** Report only what is new since this commit and still holds against the base, as `staged` does with `HEAD`. */
    since?: string;
    /** `true` reports every finding at the head; `false` never does, even when there is no base or no change. */
    all?: boolean;
    /** For `check`: report only the findings in these files or directories. */
    files?: readonly string[];
    /** `RULE` or `RULE:NAME`. */
    accept?: readonly string[];
    /** The config file, instead of `.prefluxrc`. Relative to `repo`. */
    config?: string;
    /** The revision that the config is read from. Default: `head`. */
    configFrom?: "base" | "head";
    /** A checkout of the Flux repository whose clusters read this repository. Relative to `repo`. */
    fleet?: string;
    /** Root directories of clusters, instead of discovery. */
    paths?: readonly string[];
    /** Names of the clusters to check. */
    clusters?: readonly string[];
    /** Kubeconfig contexts to read facts from, each as `NAME` or `CLUSTER=NAME`. */
    contexts?: readonly string[];
    fluxVersion?: string;
    kubeVersion?: string;
    fluxCliVersion?: string;
    targetBranch?: string;
    offline?: boolean;
    /** Build every Kustomization, though the change does not reach it. It has no flag: only `skipped` may differ. */
    buildEverything?: boolean;
    /** Called with messages that the user should keep, such as that a tool was installed. */
    onLog?: (message: string) => void;
    /** Called with what is being worked on. */
    onProgress?: (activity: string) => void;
    /** Called at most once, when a shallow clone lacks history that a chart in Git needs. It may fetch more. */
    onShallowHistory?: () => Promise<void>;
}
