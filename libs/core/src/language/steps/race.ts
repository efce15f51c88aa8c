import type { StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { StepNode, StepOf } from '../kinds.js';
import type { NodeBase } from '../node.js';
import { STEPS } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface RaceStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly race: readonly StepOf<Forms>[];
}

export interface RaceNode extends NodeBase {
  readonly kind: 'race';
  /** What follows each one's win is in its `thenSteps`. */
  readonly alternatives: readonly StepNode[];
}

export const race: StepKind<RaceStep, RaceNode> = {
  isLeaf: false,
  isConcurrent: true,
  required: {
    race: {
      rule: STEPS,
      description: 'Steps that run at once. The first to end wins, and the others are undone.',
    },
  },
  compile: (step, parts) => ({ kind: 'race', alternatives: parts.steps(['race'], step.race) }),
};
