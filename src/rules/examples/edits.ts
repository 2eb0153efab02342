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

/** The edits as the lines of a diff with no context. */
export function diffOf(edits: readonly ExampleEdit[]): string[] {
  return edits.flatMap((edit, index) => {
    if (edit.kind === "remove") return [`@@ ${edit.file} is deleted`];
    return [
      ...(edits[index - 1]?.file === edit.file ? [] : [`@@ ${edit.file}`]),
      ...(edit.kind === "replace" ? [`-${edit.old}`] : []),
      ...(edit.text ? edit.text.split("\n").map((line) => `+${line}`) : []),
    ];
  });
}
