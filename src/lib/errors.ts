/** preflux cannot do its job. The message names the cause and `nextStep` says what to do; the exit code is 2. */
export class PrefluxError extends Error {
  override readonly name: string = "PrefluxError";
  readonly nextStep: string;

  constructor(message: string, nextStep: string) {
    super(message);
    this.nextStep = nextStep;
  }
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** helm or kustomize is absent, and the run is offline. */
export class ToolNotInstalled extends PrefluxError {}

/** The result of `compute`, or undefined if it throws. For work whose failure needs no explanation. */
export function orUndefined<Value>(compute: () => Value): Value | undefined {
  try {
    return compute();
  } catch {
    return undefined;
  }
}
