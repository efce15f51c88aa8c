import { CONDITION, type Condition } from '../condition.js';
import type { StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { StepNode, StepOf } from '../kinds.js';
import type { NodeBase } from '../node.js';
import { POSITIVE_INTEGER, STEPS, type Rule } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface RepeatStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly repeat: {
    readonly while: Forms['condition'];
    readonly maxIterations: number;
    readonly steps: readonly StepOf<Forms>[];
  };
}

export interface RepeatNode extends NodeBase {
  readonly kind: 'repeat';
  readonly while: Condition;
  readonly maxIterations: number;
  readonly steps: readonly StepNode[];
}

const REPEAT: Rule = {
  type: 'object',
  required: {
    while: { rule: CONDITION, description: 'A placeholder or a condition, read after each round.' },
    maxIterations: {
      rule: POSITIVE_INTEGER,
      description: 'Needing more rounds than this is an error.',
      affectsDataFlow: false,
    },
    steps: { rule: STEPS, description: 'The steps of one round.' },
  },
};

export const repeat: StepKind<RepeatStep, RepeatNode> = {
  isLeaf: false,
  required: {
    repeat: {
      rule: REPEAT,
      description: 'Runs its steps once, then again for as long as while is true.',
    },
  },
  compile: (step, parts) => ({
    kind: 'repeat',
    while: parts.condition(['repeat', 'while'], step.repeat.while),
    maxIterations: step.repeat.maxIterations,
    steps: parts.steps(['repeat', 'steps'], step.repeat.steps),
  }),
};
