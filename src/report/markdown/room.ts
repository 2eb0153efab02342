/** The bytes that a document has left. A block fits whole or not at all, so that no fence or fold is left open. */
export class Room {
  private bytes: number;

  constructor(bytes: number) {
    this.bytes = bytes;
  }

  /** Claims room for `block` and the blank line after it, if there is enough. */
  claim(block: string): boolean {
    const size = Buffer.byteLength(block) + 2;
    if (size > this.bytes) return false;
    this.bytes -= size;
    return true;
  }

  /** The blocks before the first that does not fit. */
  claimLeading(all: readonly string[]): string[] {
    const end = all.findIndex((block) => !this.claim(block));
    return all.slice(0, end < 0 ? all.length : end);
  }
}
