import type { Cache } from "./cache.js";

/** The cache, network access and output channels of one run. */
export interface Host {
  readonly cache: Cache;
  /** Open no network connection, and let no child process open one. */
  readonly offline: boolean;
  /** Prints a lasting message, such as that a tool was installed. */
  readonly log: (message: string) => void;
  /** Says what is being worked on; each call replaces the last. */
  readonly progress: (activity: string) => void;
}
