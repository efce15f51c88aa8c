import type { Mapping, StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { MappingSite, NodeBase } from '../node.js';
import { ANY_MAP } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface SetStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly set: Mapping;
}

export interface SetNode extends NodeBase {
  readonly kind: 'set';
  /** Read from the context and merged into it. Absent when it is empty. */
  readonly changes: MappingSite | undefined;
}

export const set: StepKind<SetStep, SetNode> = {
  isLeaf: false,
  required: { set: { rule: ANY_MAP, description: 'A mapping that is merged into the context.' } },
  compile: (step, parts) => ({ kind: 'set', changes: parts.output(['set'], step.set, 'input') }),
};
