import type { FlowDefinition, Mapping, StepDefinition } from '../../../core/src/index.js';
import { childLists, isLeaf } from '../../../core/src/internal.js';

export interface Setter {
  readonly step: string;
  /** The `forEach` whose items the name does not leave. */
  readonly inItem: string | undefined;
}

function writesOf(step: StepDefinition): (Mapping | undefined)[] {
  const own = 'forEach' in step ? step.forEach.collect : undefined;
  return ['output' in step ? step.output : own, step.onError?.output];
}

/** For each name, the first step that sets it. One outside a `forEach` comes before any inside. */
export function settersOf(
  steps: readonly StepDefinition[],
  { onError }: FlowDefinition,
): Map<string, Setter> {
  const setters = new Map<string, Setter>();
  const visit = (step: StepDefinition, inItem: string | undefined): void => {
    const inherited = isLeaf(step) && !step.onError ? onError?.output : undefined;
    for (const mapping of [...writesOf(step), inherited]) {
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
