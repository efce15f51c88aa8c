import type { StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { StepNode, StepOf } from '../kinds.js';
import type { NodeBase, ValueSite } from '../node.js';
import { primitive, STEP, type Rule } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface SwitchStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly switch: {
    readonly value: string;
    readonly cases: Readonly<Record<string, readonly StepOf<Forms>[]>>;
    readonly default?: readonly StepOf<Forms>[];
  };
}

export interface SwitchNode extends NodeBase {
  readonly kind: 'switch';
  readonly value: ValueSite;
  readonly cases: ReadonlyMap<string, readonly StepNode[]>;
  readonly default: readonly StepNode[] | undefined;
}

const CASE_STEPS: Rule = {
  type: 'list',
  expected: 'a list of steps',
  items: STEP,
  mayBeLeftEmpty: true,
};

const SWITCH: Rule = {
  type: 'object',
  required: {
    value: {
      rule: primitive('a placeholder such as "${country}"', 'placeholder'),
      description: 'A placeholder, compared as text with the keys of cases.',
    },
    cases: {
      rule: { type: 'map', expected: 'a map from values to lists of steps', values: CASE_STEPS },
      description: 'The steps for each value.',
    },
  },
  optional: {
    default: {
      rule: CASE_STEPS,
      description: 'The steps for any other value. Without it, such a value is an error.',
    },
  },
};

export const switchKind: StepKind<SwitchStep, SwitchNode> = {
  isLeaf: false,
  required: { switch: { rule: SWITCH, description: 'Runs one list of steps, chosen by a value.' } },
  compile: ({ switch: { value, cases, default: otherwise } }, parts) => ({
    kind: 'switch',
    value: parts.value(['switch', 'value'], value),
    cases: new Map(
      Object.entries(cases).map(([key, steps]) => [
        key,
        parts.steps(['switch', 'cases', key], steps),
      ]),
    ),
    default: otherwise && parts.steps(['switch', 'default'], otherwise),
  }),
};
