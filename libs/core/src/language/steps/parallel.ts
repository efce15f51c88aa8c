import type { StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { StepNode, StepOf } from '../kinds.js';
import type { NodeBase } from '../node.js';
import { STEPS } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface ParallelStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly parallel: readonly StepOf<Forms>[];
}

export interface ParallelNode extends NodeBase {
  readonly kind: 'parallel';
  readonly branches: readonly StepNode[];
}

export const parallel: StepKind<ParallelStep, ParallelNode> = {
  isLeaf: false,
  isConcurrent: true,
  required: {
    parallel: {
      rule: STEPS,
      description: 'Steps that run at once, each on its own copy of the context.',
    },
  },
  compile: (step, parts) => ({
    kind: 'parallel',
    branches: parts.steps(['parallel'], step.parallel),
  }),
};
