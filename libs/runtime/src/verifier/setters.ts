import type { FlowDefinition, Mapping, StepDefinition } from '../../../core/src/index.js';
import { childLists, isLeaf, walkSteps, type DefinitionPath } from '../../../core/src/internal.js';

export interface Setter {
  readonly step: string;
  /** The `forEach` whose items the name does not leave. */
  readonly inItem: string | undefined;
}

function writesOf(step: StepDefinition): [DefinitionPath, Mapping | undefined][] {
  return [
    [['output'], 'output' in step ? step.output : undefined],
    [['forEach', 'collect'], 'forEach' in step ? step.forEach.collect : undefined],
    [['onError', 'output'], step.onError?.output],
  ];
}

/** For each name, the first step that sets it. One outside a `forEach` comes before any inside. */
export function settersOf(
  steps: readonly StepDefinition[],
  { onError }: FlowDefinition,
): Map<string, Setter> {
  const setters = new Map<string, Setter>();
  const visit = (step: StepDefinition, inItem: string | undefined): void => {
    const inherited = isLeaf(step) && !step.onError ? onError?.output : undefined;
    for (const mapping of [...writesOf(step).map(([, each]) => each), inherited]) {
      for (const name of Object.keys(mapping ?? {})) {
        const known = setters.get(name);
        if (!known || (known.inItem && !inItem)) setters.set(name, { step: step.name, inItem });
      }
    }
    for (const [, children] of childLists(step)) {
      for (const child of children) visit(child, 'forEach' in step ? step.name : inItem);
    }
  };
  for (const step of steps) visit(step, undefined);
  return setters;
}

/** Where, inside `root`, the step of that name writes the key. */
export function writePlace(
  root: StepDefinition,
  rootAt: DefinitionPath,
  stepName: string,
  key: string,
): DefinitionPath {
  for (const { step, at } of walkSteps([root], [])) {
    if (step.name !== stepName) continue;
    const [keys = []] = writesOf(step).find(([, each]) => each && Object.hasOwn(each, key)) ?? [];
    return [...rootAt, ...at.slice(1), ...keys, key];
  }
  return rootAt;
}
