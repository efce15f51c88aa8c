import { compileAttemptRules, type AttemptKeys, type AttemptRules } from '../attempt-rules.js';
import type { Mapping, StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { MappingSite, NodeBase, ValueSite } from '../node.js';
import { ANY_MAP, BOOLEAN, KEY, NAME, type Rule } from '../rules.js';
import { ATTEMPT_KEYS } from '../shared-keys.js';
import type { StepKind } from '../step-kind.js';

export interface RunStep<Forms extends AllForms = AllForms> extends StepBase<Forms>, AttemptKeys {
  readonly run: { readonly flow: string; readonly id?: string | number; readonly wait?: boolean };
  readonly input?: Mapping;
  readonly output?: Mapping;
}

export interface RunNode extends NodeBase, AttemptRules {
  readonly kind: 'run';
  /** It is not linked: a child gets the flow that is deployed when it starts. */
  readonly flowName: string;
  readonly id: ValueSite | undefined;
  readonly wait: boolean;
  readonly input: MappingSite;
  readonly output: MappingSite | undefined;
}

const RUN: Rule = {
  type: 'object',
  required: { flow: { rule: NAME, description: "The name of the child's flow." } },
  optional: {
    id: { rule: KEY, description: "The child's run id. By default it is derived from this run's." },
    wait: {
      rule: BOOLEAN,
      description: 'With false, the child is on its own, and the raw output is { runId }.',
    },
  },
};

export const run: StepKind<RunStep, RunNode> = {
  isLeaf: true,
  needsStore: true,
  required: { run: { rule: RUN, description: 'Starts a child run, once. Durable runs only.' } },
  optional: {
    input: { rule: ANY_MAP, description: "The child's input." },
    output: {
      rule: ANY_MAP,
      description: "What to keep from the child's output. Only these keys reach the context.",
    },
    ...ATTEMPT_KEYS,
  },
  compile(step, parts) {
    const { flow, id, wait = true } = step.run;
    return {
      kind: 'run',
      flowName: flow,
      id: id === undefined ? undefined : parts.value(['run', 'id'], id),
      wait,
      input: parts.input(['input'], step.input),
      output: parts.output(['output'], step.output),
      ...compileAttemptRules([], step, parts),
    };
  },
};
