import { compileAttemptRules, type AttemptKeys, type AttemptRules } from '../attempt-rules.js';
import type { Mapping, StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { MappingSite, NodeBase, ValueSite } from '../node.js';
import { ANY_MAP, KEY, NAME, type Rule } from '../rules.js';
import { ATTEMPT_KEYS } from '../shared-keys.js';
import type { StepKind } from '../step-kind.js';

export interface WaitForStep<Forms extends AllForms = AllForms>
  extends StepBase<Forms>, AttemptKeys {
  readonly waitFor: { readonly signal: string; readonly key?: string | number };
  readonly output?: Mapping;
}

export interface WaitForNode extends NodeBase, AttemptRules {
  readonly kind: 'waitFor';
  readonly signal: string;
  readonly key: ValueSite | undefined;
  readonly output: MappingSite | undefined;
}

const WAIT_FOR: Rule = {
  type: 'object',
  required: { signal: { rule: NAME, description: "The signal's name." } },
  optional: {
    key: {
      rule: KEY,
      description: 'Takes only a signal that was sent with this key.',
    },
  },
};

export const waitFor: StepKind<WaitForStep, WaitForNode> = {
  isLeaf: true,
  needsStore: true,
  required: { waitFor: { rule: WAIT_FOR, description: 'Waits for a signal. Durable runs only.' } },
  optional: {
    output: {
      rule: ANY_MAP,
      description: "What to keep from the signal's payload. Only these keys reach the context.",
    },
    ...ATTEMPT_KEYS,
  },
  compile(step, parts) {
    const { signal, key } = step.waitFor;
    const output = parts.output(['output'], step.output);
    // Listed as a mapping too, so that a sensitive value is masked where the trace shows it as `key`.
    parts.input(['waitFor'], { key });
    return {
      kind: 'waitFor',
      signal,
      key: key === undefined ? undefined : parts.value(['waitFor', 'key'], key),
      output,
      ...compileAttemptRules([], step, parts),
    };
  },
};
