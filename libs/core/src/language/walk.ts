import type { LeafStep, StepDefinition } from './kinds.js';

/** The keys and indexes that lead from the top of a definition to one of its parts. */
export type DefinitionPath = readonly (string | number)[];

export interface PlacedStep {
  readonly step: StepDefinition;
  readonly at: DefinitionPath;
  /** How many blocks enclose the step. */
  readonly depth: number;
}

export function isLeaf(step: StepDefinition): step is LeafStep {
  return 'module' in step || 'sleep' in step || 'waitFor' in step;
}

/** The lists of steps that a block holds, each with its path from the block. */
export function childLists(step: StepDefinition): [DefinitionPath, readonly StepDefinition[]][] {
  if ('steps' in step) return [[['steps'], step.steps]];
  if ('parallel' in step) return [[['parallel'], step.parallel]];
  if ('repeat' in step) return [[['repeat', 'steps'], step.repeat.steps]];
  if ('forEach' in step) return [[['forEach', 'steps'], step.forEach.steps]];
  if (!('switch' in step)) return [];
  const lists: [DefinitionPath, readonly StepDefinition[]][] = Object.entries(
    step.switch.cases,
  ).map(([key, steps]) => [['switch', 'cases', key], steps]);
  if (step.switch.default) lists.push([['switch', 'default'], step.switch.default]);
  return lists;
}

/** Every step of a flow in written order, those inside blocks included. */
export function* walkSteps(
  steps: readonly StepDefinition[],
  listAt: DefinitionPath = ['steps'],
  depth = 0,
): Generator<PlacedStep> {
  for (const [index, step] of steps.entries()) {
    const at = [...listAt, index];
    yield { step, at, depth };
    for (const [keys, children] of childLists(step)) {
      yield* walkSteps(children, [...at, ...keys], depth + 1);
    }
  }
}
