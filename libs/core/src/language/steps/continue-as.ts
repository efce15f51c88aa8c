import type { Mapping, StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { MappingSite, NodeBase } from '../node.js';
import { ANY_MAP, type Rule } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface ContinueAsStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly continueAs: { readonly input?: Mapping };
}

export interface ContinueAsNode extends NodeBase {
  readonly kind: 'continueAs';
  readonly input: MappingSite;
}

const CONTINUE_AS: Rule = {
  type: 'object',
  optional: { input: { rule: ANY_MAP, description: "The next generation's whole input." } },
};

export const continueAs: StepKind<ContinueAsStep, ContinueAsNode> = {
  isLeaf: false,
  needsStore: true,
  required: {
    continueAs: {
      rule: CONTINUE_AS,
      description: 'Starts the flow again under the same run id, with an empty history.',
    },
  },
  compile: (step, parts) => ({
    kind: 'continueAs',
    input: parts.input(['continueAs', 'input'], step.continueAs.input),
  }),
};
