/** Go's spellings of false. */
const FALSE = /^(0|f|false)$/i;

/** The values given to a flag, in order, as `--flag=value` or `--flag value`. A bare flag has the value `true`. */
function valuesOf(args: readonly string[], flag: string): string[] {
  const name = `--${flag.replace(/^-+/, "")}`;
  return args.flatMap((arg, index) => {
    if (arg.startsWith(`${name}=`)) return [arg.slice(name.length + 1)];
    const next = args[index + 1];
    return arg === name ? [next === undefined || next.startsWith("-") ? "true" : next] : [];
  });
}

/** Of a flag that is given more than once, the last value counts. */
export function flagValueIn(args: readonly string[], flag: string): string | undefined {
  return valuesOf(args, flag).at(-1);
}

/** Whether a flag is given, and not as false or empty. */
export function isFlagOn(args: readonly string[], flag: string): boolean {
  const last = flagValueIn(args, flag);
  return Boolean(last) && !FALSE.test(last ?? "");
}

/** `--feature-gates` may be repeated, and the last value for a gate wins. */
export function gateIn(args: readonly string[], gate: string): boolean | undefined {
  const settings = valuesOf(args, "feature-gates").flatMap((list) => list.split(","));
  const value = settings
    .map((each) => each.split("=").map((part) => part.trim()))
    .findLast(([name]) => name === gate)?.[1];
  return value === undefined ? undefined : !FALSE.test(value);
}

interface InstallOptions {
  readonly isMultitenant: boolean;
  readonly hasSourceWatcher: boolean;
}

/** The arguments that Flux Operator and the community chart both derive from their settings. */
export function impliedArguments(controller: string, { isMultitenant, hasSourceWatcher }: InstallOptions): string[] {
  const applies = controller === "kustomize-controller" || controller === "helm-controller";
  return [
    ...(isMultitenant && controller !== "source-controller" ? ["--no-cross-namespace-refs=true"] : []),
    ...(isMultitenant && applies ? ["--default-service-account=default"] : []),
    ...(hasSourceWatcher && applies ? ["--feature-gates=ExternalArtifact=true"] : []),
  ];
}
