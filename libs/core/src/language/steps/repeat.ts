import type { StepBase } from '../definition.js';
import type { StepDefinition, StepNode } from '../kinds.js';
import type { NodeBase, ValueSite } from '../node.js';
import type { StepKind } from '../step-kind.js';

export interface RepeatStep extends StepBase {
  readonly repeat: {
    readonly while: string | boolean;
    readonly maxIterations: number;
    readonly steps: readonly StepDefinition[];
  };
}

export interface RepeatNode extends NodeBase {
  readonly kind: 'repeat';
  readonly while: ValueSite;
  readonly maxIterations: number;
  readonly steps: readonly StepNode[];
}

export const repeat: StepKind<RepeatStep, RepeatNode> = {
  key: 'repeat',
  isLeaf: false,
  compile: (step, parts) => ({
    kind: 'repeat',
    while: parts.value(['repeat', 'while'], step.repeat.while),
    maxIterations: step.repeat.maxIterations,
    steps: parts.steps(['repeat', 'steps'], step.repeat.steps),
  }),
};
