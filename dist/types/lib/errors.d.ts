/** preflux cannot do its job. The message names the cause and `nextStep` says what to do; the exit code is 2. */
export declare class PrefluxError extends Error {
    readonly name: string;
    readonly nextStep: string;
    constructor(message: string, nextStep: string);
}
export declare function errorMessage(error: unknown): string;
