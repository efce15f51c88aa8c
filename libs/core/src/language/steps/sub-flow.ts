import type { Mapping, StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { CompiledFlow, MappingSite, NodeBase } from '../node.js';
import { ANY_MAP, NAME } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface SubFlowStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly flow: string;
  readonly input?: Mapping;
  readonly output?: Mapping;
}

export interface SubFlowNode extends NodeBase {
  readonly kind: 'subFlow';
  readonly flowName: string;
  /**
   * The flow that it runs, if that is known. It is a function so that flows can be compiled in any
   * order, also those whose cycle the verifier has yet to report.
   */
  readonly target: () => CompiledFlow | undefined;
  readonly input: MappingSite;
  readonly output: MappingSite | undefined;
}

export const subFlow: StepKind<SubFlowStep, SubFlowNode> = {
  isLeaf: false,
  required: { flow: { rule: NAME, description: 'The name of a flow to run inside this run.' } },
  optional: {
    input: { rule: ANY_MAP, description: "The sub-flow's input." },
    output: {
      rule: ANY_MAP,
      description: "What to keep from the sub-flow's output. Only these keys reach the context.",
    },
  },
  compile(step, parts) {
    const find = parts.subFlow;
    return {
      kind: 'subFlow',
      flowName: step.flow,
      target: () => find(step.flow),
      input: parts.input(['input'], step.input),
      output: parts.output(['output'], step.output),
    };
  },
};
