import { formatBytes } from "../../lib/limits.js";

/** preflux cannot determine what a ResourceSet renders. The message says why, and quotes no input value. */
export class NotExpandable extends Error {}

const BUDGET_BYTES = 16 * 1024 * 1024;

/** Bounds the text that the templates of one ResourceSet read and write, and with it their time. */
export class Budget {
  private spent = 0;

  spend(bytes: number): void {
    this.spent += bytes;
    if (this.spent > BUDGET_BYTES) {
      throw new NotExpandable(`its templates process more than the limit of ${formatBytes(BUDGET_BYTES)}`);
    }
  }
}

export function unsupported(form: string): never {
  throw new NotExpandable(`preflux does not evaluate ${form}`);
}

export function malformed(cause: string): never {
  throw new NotExpandable(`its template does not render: ${cause}`);
}
