import type { FlowError } from '../errors.js';
import type { CatchEntry } from '../language/handlers.js';
import type { CompiledFlow, ErrorHandler } from '../language/node.js';
import type { Frame } from './frame.js';
import type { StopSignal } from './scope.js';

/**
 * A step or flow that may take an error from inside it. The chain of them tells what will become of
 * an error before anything is undone for it. A run without `catch` has no chain.
 */
export interface Catcher {
  /** The step's path. For a flow it is the prefix of its steps, which no step has as its path. */
  readonly path: string;
  readonly flow: CompiledFlow;
  readonly scope: StopSignal;
  readonly entries: readonly CatchEntry[] | undefined;
  readonly onError: ErrorHandler | undefined;
  readonly outer: Catcher | undefined;
}

export function catcherIn(
  { flow, scope, catcher: outer }: Frame,
  path: string,
  entries: Catcher['entries'],
  onError: Catcher['onError'],
): Catcher | undefined {
  return entries || (outer && onError) ? { path, flow, scope, entries, onError, outer } : outer;
}

export function matchingEntry(
  entries: Catcher['entries'],
  { code, kind }: FlowError,
): CatchEntry | undefined {
  return entries?.find(
    ({ codes, kinds }) =>
      (!codes || (code !== undefined && codes.includes(code))) && (!kinds || kinds.includes(kind)),
  );
}

/** The `catch` entry that will take an error, unless an `onError` lets the flow go on before it. */
export function findCatch(
  innermost: Catcher | undefined,
  error: FlowError,
): { readonly catcher: Catcher; readonly entry: CatchEntry } | undefined {
  // A flow's `onError` is only a default, so it gives way to each `catch` of that flow.
  let lastFlow: CompiledFlow | undefined;
  for (let catcher = innermost; catcher; catcher = catcher.outer) {
    if (lastFlow && catcher.flow !== lastFlow) return undefined;
    const entry = matchingEntry(catcher.entries, error);
    if (entry) return { catcher, entry };
    if (catcher.onError?.action !== 'CONTINUE') continue;
    if (!catcher.onError.inherited) return undefined;
    lastFlow = catcher.flow;
  }
  return undefined;
}

/** The `onError` of the step at `path`, unless a `catch` that comes before it takes the error. */
export function onErrorFor(
  frame: Frame,
  path: string,
  onError: ErrorHandler | undefined,
  error: FlowError,
): ErrorHandler | undefined {
  const catcher = onError && findCatch(frame.catcher, error)?.catcher;
  const comesFirst =
    catcher && (catcher.path === path || (onError.inherited && catcher.flow === frame.flow));
  return comesFirst ? undefined : onError;
}
