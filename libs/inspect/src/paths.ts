// The console bundles this file, so it imports nothing.

/** As the engine writes it: `/`, `[` and `\` in a name are escaped. */
export const childPath = (parent: string, name: string) =>
  (parent && `${parent}/`) + name.replaceAll(/[/[\\]/g, '\\$&');

/** The written step that a path belongs to: `lines[3]/reserve` gives `lines/reserve`. */
export const stepOf = (path: string) =>
  path.replaceAll(/(\\.)|\[\d+\]/gs, (_index, escaped?: string) => escaped ?? '');

/** The names that `childPath` has joined. */
export const namesIn = (step: string): string[] =>
  (step.match(/(?:\\.|[^/])+/gs) ?? []).map((part) => part.replaceAll(/\\(.)/gs, '$1'));
