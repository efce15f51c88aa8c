import { segmentsOf, withoutIndexes, type EffectId } from '../../../core/src/internal.js';
import type { NodeIndex } from './node-index.js';
import type { StepState } from '../view-types.js';
import type { Attempt } from './timeline.js';

type State = StepState['state'];

/** When the items or rounds of a step are in different states, the first of these is shown. */
const PRECEDENCE: readonly State[] = [
  'running',
  'waiting',
  'undoFailed',
  'failed',
  'undone',
  'continued',
  'succeeded',
  'skipped',
];

function stateAfter({ kind, outcome: { skipped, error, decision } }: Attempt): State {
  if (kind === 'undo') return error ? 'undoFailed' : 'undone';
  if (skipped) return 'skipped';
  if (!error) return 'succeeded';
  return decision === 'proceed' ? 'continued' : 'failed';
}

/** The state of each step, from its last attempts and from the effects that have no record yet. */
export function stepStates(
  nodes: NodeIndex,
  attempts: readonly Attempt[],
  open: readonly EffectId[],
  isRunning: boolean,
): StepState[] {
  const byPath = new Map<string, { step: string; state: State }>();
  const counts = new Map<string, number>();
  for (const attempt of attempts) {
    const { path, step, kind, outcome } = attempt;
    byPath.set(path, { step, state: stateAfter(attempt) });
    if (kind !== 'undo' && !outcome.skipped) counts.set(step, (counts.get(step) ?? 0) + 1);
  }
  for (const { kind, path } of open) {
    if (path === '') continue;
    const works = isRunning && kind !== 'wait' && kind !== 'delay' && kind !== 'undoDelay';
    byPath.set(path, { step: withoutIndexes(path), state: works ? 'running' : 'waiting' });
  }

  const states = new Map<string, State>();
  const merge = (step: string, state: State) => {
    const before = states.get(step);
    if (before && PRECEDENCE.indexOf(before) <= PRECEDENCE.indexOf(state)) return;
    states.set(step, state);
  };
  for (const { step, state } of byPath.values()) merge(step, state);
  // A block has no attempts of its own, so it takes its state from the steps inside it.
  for (const [step, own] of Array.from(states)) {
    let state = own;
    const [segments, blocks] = [segmentsOf(step), nodes.along(step)];
    for (let depth = segments.length - 1; depth > 0; depth--) {
      const continues = blocks[depth - 1]?.onError?.action === 'CONTINUE';
      if (state === 'skipped') state = 'succeeded';
      else if (state === 'failed' && continues) state = 'continued';
      merge(segments.slice(0, depth).join('/'), state);
    }
  }
  return [...states].map(([step, state]) => ({ step, state, attempts: counts.get(step) ?? 0 }));
}
