export type UnknownCode = 
/** It is not cached, and the run is offline. */
"offline"
/** A download failed: a time-out, missing credentials or a limit. */
 | "unreachable"
/** It is remote, and this run had no reason to fetch it. */
 | "not-fetched"
/** It depends on an object or a setting that is not in Git. */
 | "not-in-git"
/** It depends on a variable whose value is not in Git. */
 | "unknown-variable" | "encrypted"
/** It depends on the live cluster's version, APIs or objects. */
 | "needs-cluster"
/** A chart renders here, but calls `lookup`, which may find more in a cluster. */
 | "lookup"
/** Something that it depends on does not build or render. */
 | "build-failed"
/** It depends on history that the clone lacks, or that Git does not record. */
 | "history"
/** It depends on which controller acts first. */
 | "race"
/** preflux does not model it. */
 | "unsupported" | "over-budget";
/** Why preflux cannot answer a question. Code branches on `code`; `reason` is only for people. */
export interface Unknown {
    readonly code: UnknownCode;
    readonly reason: string;
}
export declare function unknown(code: UnknownCode, reason: string): Unknown;
/** The same cause, with what follows from it: "`consequence`: `cause`". */
export declare function because(consequence: string, { code, reason }: Unknown): Unknown;
