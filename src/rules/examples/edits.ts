export type Files = Readonly<Record<string, string>>;

/** One small edit to the example repository. */
export type ExampleEdit =
  | { readonly kind: "append"; readonly file: string; readonly text: string }
  | { readonly kind: "replace"; readonly file: string; readonly old: string; readonly text: string }
  | { readonly kind: "remove"; readonly file: string };

/** Adds lines to the end of a file, which need not exist yet. */
export function append(file: string, ...lines: string[]): ExampleEdit {
  return { kind: "append", file, text: lines.join("\n") };
}

/** Replaces one whole line with any number of lines. */
export function replace(file: string, old: string, ...lines: string[]): ExampleEdit {
  return { kind: "replace", file, old, text: lines.join("\n") };
}

export function remove(file: string): ExampleEdit {
  return { kind: "remove", file };
}

function linesOf(text: string): string[] {
  return text === "" ? [] : text.split("\n");
}

function applyEdit(files: Files, edit: ExampleEdit): Files {
  const { [edit.file]: content = "", ...others } = files;
  if (edit.kind === "remove") return others;
  if (edit.kind === "append") return { ...files, [edit.file]: `${content}${edit.text}\n` };
  const lines = content.split("\n");
  const index = lines.indexOf(edit.old);
  if (index < 0) throw new Error(`${edit.file} has no line "${edit.old}"`);
  return { ...files, [edit.file]: lines.toSpliced(index, 1, ...linesOf(edit.text)).join("\n") };
}

export function applyEdits(files: Files, edits: readonly ExampleEdit[]): Files {
  return edits.reduce(applyEdit, files);
}

/** The edits as the lines of a diff with no context. */
export function diffOf(edits: readonly ExampleEdit[]): string[] {
  return edits.flatMap((edit, index) => {
    if (edit.kind === "remove") return [`@@ ${edit.file} is deleted`];
    return [
      ...(edits[index - 1]?.file === edit.file ? [] : [`@@ ${edit.file}`]),
      ...(edit.kind === "replace" ? [`-${edit.old}`] : []),
      ...linesOf(edit.text).map((line) => `+${line}`),
    ];
  });
}
