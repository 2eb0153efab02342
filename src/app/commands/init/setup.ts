import { existsSync, lstatSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { errorMessage, PrefluxError } from "../../../lib/errors.js";

/** What `preflux init` did, and what is left for the user to do. */
export interface InitReport {
  schemaVersion: 1;
  forge: string | null;
  files: { file: string; action: "wrote" | "kept" | "skipped"; reason: string }[];
  nextSteps: string[];
}

/** Creates files in a repository and records what happened. It never changes a file that exists. */
export class Setup {
  readonly files: InitReport["files"] = [];
  readonly nextSteps: string[] = [];

  constructor(
    readonly root: string,
    private readonly dryRun: boolean,
  ) {}

  /** A symlink that leads nowhere counts too. */
  has(file: string): boolean {
    const path = resolve(this.root, file);
    return existsSync(dirname(path)) && lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  }

  record(action: "kept" | "skipped", file: string, reason: string): void {
    this.files.push({ file, action, reason });
  }

  /** Returns whether the file is new. */
  create(file: string, text: string, purpose: string, mode = 0o666): boolean {
    const path = resolve(this.root, file);
    try {
      if (this.has(file)) {
        this.record("kept", file, "it already exists");
        return false;
      }
      if (isBehindSymlink(dirname(path))) throw new Error("its directory is a symlink");
      if (!this.dryRun) {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, text, { flag: "wx", mode });
      }
    } catch (error) {
      const nextStep = "Correct that and run `preflux init` again. It keeps the files that it has written.";
      throw new PrefluxError(`cannot write ${file}: ${errorMessage(error)}`, nextStep);
    }
    this.files.push({ file, action: "wrote", reason: purpose });
    return true;
  }
}

/** A symlink in a cloned repository could lead anywhere on this machine. */
function isBehindSymlink(directory: string): boolean {
  return existsSync(directory) ? realpathSync(directory) !== directory : isBehindSymlink(dirname(directory));
}
