import type { StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { StepNode, StepOf } from '../kinds.js';
import type { NodeBase } from '../node.js';
import { STEPS } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface GroupStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly steps: readonly StepOf<Forms>[];
}

export interface GroupNode extends NodeBase {
  readonly kind: 'group';
  readonly steps: readonly StepNode[];
}

export const group: StepKind<GroupStep, GroupNode> = {
  isLeaf: false,
  required: { steps: { rule: STEPS, description: 'A group of steps in the same context.' } },
  compile: (step, parts) => ({ kind: 'group', steps: parts.steps(['steps'], step.steps) }),
};
