import { inflateRawSync } from "node:zlib";
import { LIMITS } from "../core/limits.js";

const END_RECORD = Buffer.from("PK\x05\x06");
const DIRECTORY_RECORD_BYTES = 46;
const FILE_HEADER_BYTES = 30;

/** One file of a zip archive. Enough for the Windows releases, whose checksums are verified first; no more. */
export function readZipEntry(zip: Buffer, name: string): Buffer {
  const end = zip.lastIndexOf(END_RECORD);
  if (end < 0) throw new Error("the archive is not a zip file");
  let at = zip.readUInt32LE(end + 16);
  for (let left = zip.readUInt16LE(end + 10); left > 0; left--) {
    const nameEnd = at + DIRECTORY_RECORD_BYTES + zip.readUInt16LE(at + 28);
    if (zip.toString("utf8", at + DIRECTORY_RECORD_BYTES, nameEnd) === name) {
      const header = zip.readUInt32LE(at + 42);
      const start = header + FILE_HEADER_BYTES + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
      const data = zip.subarray(start, start + zip.readUInt32LE(at + 20));
      const isStored = zip.readUInt16LE(at + 10) === 0;
      return isStored ? data : inflateRawSync(data, { maxOutputLength: LIMITS.unpackedBytes });
    }
    at = nameEnd + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
  throw new Error(`the archive holds no ${name}`);
}
