/** preflux cannot do its job. The message names the cause and `nextStep` says what to do; the exit code is 2. */
export declare class PrefluxError extends Error {
    readonly name: string;
    readonly nextStep: string;
    constructor(message: string, nextStep: string);
}
export declare function errorMessage(error: unknown): string;
/** helm or kustomize is absent, and the run is offline. */
export declare class ToolNotInstalled extends PrefluxError {
}
/** The result of `compute`, or undefined if it throws. For work whose failure needs no explanation. */
export declare function orUndefined<Value>(compute: () => Value): Value | undefined;
