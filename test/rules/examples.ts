import type { ExampleEdit, Files } from "../../src/rules/examples/edits.js";
import type { Example, Examples } from "../../src/rules/examples/example.js";

function applyEdit(files: Files, edit: ExampleEdit): Files {
  const { [edit.file]: content = "", ...others } = files;
  if (edit.kind === "remove") return others;
  if (edit.kind === "append") return { ...files, [edit.file]: `${content}${edit.text}\n` };
  const lines = content.split("\n");
  const index = lines.indexOf(edit.old);
  if (index < 0) throw new Error(`${edit.file} has no line "${edit.old}"`);
  return {
    ...files,
    [edit.file]: lines.toSpliced(index, 1, ...(edit.text === "" ? [] : edit.text.split("\n"))).join("\n"),
  };
}

export function applyEdits(files: Files, edits: readonly ExampleEdit[]): Files {
  return edits.reduce(applyEdit, files);
}

/** The valid example as a whole change. */
export function validChange({ invalid, valid }: Examples): Example {
  return {
    merged: [...(invalid.merged ?? []), ...(valid.mergedFirst ?? [])],
    change: valid.instead ?? [...(invalid.change ?? []), ...(valid.also ?? [])],
    flags: valid.flags ?? invalid.flags,
  };
}
