import type { StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { NodeBase } from '../node.js';
import { TRUE } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface ExitStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly exit: true;
}

export interface ExitNode extends NodeBase {
  readonly kind: 'exit';
}

export const exit: StepKind<ExitStep, ExitNode> = {
  isLeaf: false,
  required: { exit: { rule: TRUE, description: 'Ends this flow as completed.' } },
  compile: () => ({ kind: 'exit' }),
};
