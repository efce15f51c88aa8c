import type { StepBase } from '../definition.js';
import type { StepDefinition, StepNode } from '../kinds.js';
import type { NodeBase } from '../node.js';
import type { StepKind } from '../step-kind.js';

export interface GroupStep extends StepBase {
  readonly steps: readonly StepDefinition[];
}

export interface GroupNode extends NodeBase {
  readonly kind: 'group';
  readonly steps: readonly StepNode[];
}

export const group: StepKind<GroupStep, GroupNode> = {
  key: 'steps',
  isLeaf: false,
  compile: (step, parts) => ({ kind: 'group', steps: parts.steps(['steps'], step.steps) }),
};
