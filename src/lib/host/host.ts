import type { Cache } from "./cache.js";

/** What one run may use of the machine that it runs on. */
export interface Host {
  readonly cache: Cache;
  /** Open no network connection, and let no child process open one. */
  readonly offline: boolean;
  /** Tells the user something that they should keep, such as that a tool was installed. */
  readonly log: (message: string) => void;
  /** Says what is being worked on; each call replaces the last. */
  readonly progress: (activity: string) => void;
}
