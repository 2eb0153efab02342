import type { Verdict } from "../flux/verdict.js";
import type { CommitSummary } from "../lib/git/commit-summary.js";
import type { UnknownCode } from "../lib/unknown.js";
import type { FailOn, Severity } from "../load/config/severity.js";
export interface Report {
    schemaVersion: 1;
    /** A commit, or null when there is nothing to compare with. */
    base: string | null;
    /** A commit, `index` or `worktree`. */
    head: string;
    /** Whether `findings` holds those that the change brings, or all at the head. */
    scope: "change" | "all";
    clusters: ClusterSummary[];
    /** Releases that are `unchanged` are left out. */
    releases: ReleaseResult[];
    objects: ObjectResult[];
    /** Errors first, then warnings, then notices. */
    findings: Finding[];
    skipped: Skipped[];
    /** How many findings an ignore comment silenced. */
    silenced: number;
    /** What preflux assumed or noticed about the run as a whole, one sentence each. */
    notes: string[];
    /** Lines where the change itself alters what preflux reports: `.prefluxrc`, a snapshot or a new ignore comment. */
    policyEdits: PolicyEdit[];
}
export interface PolicyEdit extends Location {
    /** The edit makes preflux report less, and `label` says how. Reports of the first release lack it. */
    weakens?: boolean;
}
export interface ClusterSummary {
    name: string;
    path: string;
    fluxVersion: string | null;
    kubeVersion: string | null;
    kustomizations: number;
    helmReleases: number;
}
export interface ReleaseResult {
    cluster: string;
    namespace: string;
    name: string;
    verdict: Verdict;
    reason: string;
    /**
     * What deploys, as a unified diff with one `--- Kind namespace/name` and `+++ …` header per object (`/dev/null` for
     * a revision that lacks it). The text after each `@@ … @@` is the path of the field that the hunk is in.
     */
    diff: string | null;
    /** What was edited but does not deploy, in the same form. */
    ignoredDiff: string | null;
    /** The container images that `diff` changes. Without a render, those that the values change. */
    images: ImageChange[];
    /** Set if the chart, or else one of `images`, goes down or up by a major version. */
    versionJump?: "down" | "major";
    /** The values that change. Reports of the first release lack this and the next two. */
    values?: ValueChange[];
    /** What Helm does to each object. */
    objects?: RenderedChange[];
    /** The objects of `ignoredDiff`. */
    ignoredObjects?: RenderedChange[];
    /** Helm runs only because `reconcileStrategy: Revision` sees a new commit, and renders what it rendered before. */
    routine: boolean;
    /** Earlier commits whose chart edits Flux ignored. They are part of `diff` if they ship now, else of `ignoredDiff`. */
    commits: CommitSummary[];
}
export interface ImageChange {
    before: string | null;
    after: string | null;
}
export interface ValueChange {
    /** `image.tag`. Null stands for all the values whose keys are secret. */
    key: string | null;
    /** Null where the key is not set. */
    before: string | null;
    after: string | null;
}
/** What a reviewer wants to know of one changed object. */
export interface ObjectSummary {
    kind: string;
    namespace: string | null;
    name: string;
    images: ImageChange[];
    /** Its pod template changes, so Kubernetes replaces its pods. */
    restarts?: boolean;
    /** What a role or binding allows that it did not before: `get, list on secrets`. */
    rights?: string[];
    /** Set for a CustomResourceDefinition. */
    crd?: CrdChange;
}
export interface CrdChange {
    /** Of the versions that are served. */
    versionsAdded: string[];
    versionsRemoved: string[];
    /** The outermost fields, in the versions that both revisions serve: `spec.storage`. */
    fieldsAdded: string[];
    fieldsRemoved: string[];
    /** Fields with another type, default or validation. A new description does not count. */
    fieldsChanged: string[];
}
export interface RenderedChange extends ObjectSummary {
    /**
     * `orphan` leaves the release and stays, by `helm.sh/resource-policy: keep`. `run` is a hook that Helm runs now, and
     * `none` a changed hook that it does not.
     */
    change: "create" | "update" | "delete" | "orphan" | "run" | "none";
    /** The events of a hook: `pre-delete`. */
    hook?: string[];
}
export interface ObjectResult extends ObjectSummary {
    cluster: string;
    change: "create" | "update" | "delete" | "orphan";
    diff: string;
}
export interface Finding {
    rule: string;
    severity: Severity;
    message: string;
    /** What it is about: `HelmRelease apps/web`. Reports of the first release lack it. */
    subjects?: string[];
    /** What to do. */
    help: string;
    /** Consequences and background, one sentence each. */
    notes: string[];
    clusters: string[];
    /** `preflux fix` can repair it. */
    fixable: boolean;
    /** Let through by `--accept` or a trailer: it is shown, and does not count towards the exit code. */
    accepted: boolean;
    /** The rendered lines that will not deploy, in the form of `ReleaseResult.diff`. */
    ignoredDiff: string | null;
    /** The same from run to run, also when the finding's lines move. */
    fingerprint: string;
    /** The primary one first. Empty when no file is the cause, as for a version given by a flag. */
    locations: Location[];
}
export interface Location {
    file: string;
    line: number;
    column: number;
    /** The column after the last underlined character. */
    endColumn?: number;
    label: string;
    /** The text of the line. Left out where it may hold a Secret's value. */
    snippet?: string;
    /** Set when the line exists only at the base. */
    side?: "base";
}
export interface Skipped {
    cluster: string;
    subject: string;
    /** Reports of the first release lack it. */
    code?: UnknownCode;
    reason: string;
}
/** Whether a report should end in exit code 1. */
export declare function fails(report: Report, failOn: FailOn): boolean;
