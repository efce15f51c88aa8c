import type { Plan, EffectId } from '../../core/src/internal.js';
import type { StepDefinition } from '../../core/src/index.js';
import { childLists } from '../../core/src/internal.js';
import { childPath, namesIn, stepOf } from './paths.js';
import type { Row } from './rows.js';
import type { StepState } from './shapes.js';

type State = StepState['state'];

/** The written step at a path without `[n]` parts. */
export function definitionAt(plan: Plan, step: string): StepDefinition | undefined {
  let candidates = plan.root.definition.steps;
  let found: StepDefinition | undefined;
  for (const name of namesIn(step)) {
    found = candidates.find((each) => each.name === name);
    if (!found) return undefined;
    candidates =
      'flow' in found
        ? plan.subFlows.get(found.flow)!.definition.steps
        : childLists(found).flatMap(([, steps]) => steps);
  }
  return found;
}

/** When items of a step stand differently, the first of these speaks for the step. */
const PRESSING: readonly State[] = [
  'running',
  'waiting',
  'undoFailed',
  'failed',
  'undone',
  'continued',
  'succeeded',
  'skipped',
];

function stateAfter({ kind, outcome }: Row): State {
  const { skipped, error, decision } = outcome!;
  if (kind === 'undo') return error ? 'undoFailed' : 'undone';
  if (skipped) return 'skipped';
  if (!error) return 'succeeded';
  return decision === 'proceed' ? 'continued' : 'failed';
}

/** Where each step stands, from its last attempts and from the work that has no record yet. */
export function stepStates(
  plan: Plan,
  rows: readonly Row[],
  open: readonly EffectId[],
  isRunning: boolean,
): StepState[] {
  const latest = new Map<string, { step: string; state: State }>();
  const attempts = new Map<string, number>();
  for (const row of rows) {
    const { path, step, kind, outcome } = row;
    if (!outcome) continue;
    latest.set(path!, { step, state: stateAfter(row) });
    if (kind !== 'undo' && !outcome.skipped) attempts.set(step, (attempts.get(step) ?? 0) + 1);
  }
  for (const { kind, path } of open) {
    if (path === '') continue;
    const works = isRunning && kind !== 'wait' && kind !== 'delay' && kind !== 'undoDelay';
    latest.set(path, { step: stepOf(path), state: works ? 'running' : 'waiting' });
  }

  const states = new Map<string, State>();
  const raise = (step: string, state: State) => {
    const before = states.get(step);
    if (before && PRESSING.indexOf(before) <= PRESSING.indexOf(state)) return;
    states.set(step, state);
  };
  for (const { step, state } of latest.values()) raise(step, state);
  // A block has no attempts of its own, so it stands as its steps do.
  for (let [step, state] of Array.from(states)) {
    const names = namesIn(step);
    while (names.length > 1) {
      names.pop();
      step = names.reduce(childPath, '');
      const continues = definitionAt(plan, step)?.onError?.action === 'CONTINUE';
      if (state === 'skipped') state = 'succeeded';
      else if (state === 'failed' && continues) state = 'continued';
      raise(step, state);
    }
  }
  return [...states].map(([step, state]) => ({ step, state, attempts: attempts.get(step) ?? 0 }));
}
