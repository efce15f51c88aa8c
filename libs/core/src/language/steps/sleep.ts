import type { StepBase } from '../definition.js';
import type { MappingSite, NodeBase } from '../node.js';
import type { StepKind } from '../step-kind.js';

export interface SleepStep extends StepBase {
  readonly sleep: { readonly millis?: number | string; readonly until?: number | string };
}

export interface SleepNode extends NodeBase {
  readonly kind: 'sleep';
  /** As written. Exactly one of the two is set. */
  readonly millis: number | string | undefined;
  readonly until: number | string | undefined;
  /** That one, as the mapping that the trace shows as the step's input. */
  readonly input: MappingSite;
}

export const sleep: StepKind<SleepStep, SleepNode> = {
  key: 'sleep',
  isLeaf: true,
  compile: (step, parts) => ({
    kind: 'sleep',
    millis: step.sleep.millis,
    until: step.sleep.until,
    input: parts.input(['sleep'], step.sleep),
  }),
};
