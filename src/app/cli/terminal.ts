import pc from "picocolors";
import { terminalSafe } from "../../report/safe-text.js";

const QUIET_MILLISECONDS = 1000;
const REDRAW_MILLISECONDS = 100;

let shownAt = 0;
let activity = "";
let ticker: NodeJS.Timeout | undefined;

function isInteractive(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

function wantsColor(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR } = process.env;
  return !NO_COLOR && (FORCE_COLOR ? !["0", "false"].includes(FORCE_COLOR) : isInteractive(stream));
}

function clearProgress(): void {
  if (shownAt > 0) process.stderr.write("\r\x1b[2K");
  shownAt = 0;
}

function drawProgress(): void {
  const now = performance.now();
  if (now < QUIET_MILLISECONDS || now - shownAt < REDRAW_MILLISECONDS) return;
  const line = `[${Math.floor(now / 1000)}s] ${terminalSafe(activity).replaceAll("\n", " ")}`;
  process.stderr.write(`\r\x1b[2K${line.slice(0, (process.stderr.columns || 80) - 1)}`);
  shownAt = now;
}

function endProgress(): void {
  clearInterval(ticker);
  ticker = undefined;
  clearProgress();
}

/** Results go to stdout, and everything else to stderr. */
export const terminal = {
  color: wantsColor(process.stdout),

  print(text: string): void {
    endProgress();
    process.stdout.write(text);
  },

  /** Prints text that a format has already made safe, to stderr. */
  printAside(text: string): void {
    endProgress();
    process.stderr.write(text);
  },

  log(message: string): void {
    clearProgress();
    process.stderr.write(`${terminalSafe(message)}\n`);
  },

  /** Shows one status line, redrawn in place, once the run has taken more than a second. */
  progress(current: string): void {
    if (!isInteractive(process.stderr)) return;
    activity = current;
    // One slow step, such as a download, reports nothing while it lasts.
    ticker ??= setInterval(drawProgress, 250).unref();
    drawProgress();
  },

  error(cause: string, nextStep: string): void {
    endProgress();
    const { red, bold } = pc.createColors(wantsColor(process.stderr));
    process.stderr.write(`${bold(red("error"))}: ${terminalSafe(cause)}\n  ${terminalSafe(nextStep)}\n`);
  },

  endProgress,
};
