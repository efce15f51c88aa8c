import type { StepBase } from '../definition.js';
import type { MappingSite, NodeBase } from '../node.js';
import { primitive, type Rule } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface SleepStep extends StepBase {
  readonly sleep: { readonly millis?: number | string; readonly until?: number | string };
}

export interface SleepNode extends NodeBase {
  readonly kind: 'sleep';
  /** As written. Exactly one of the two is set. */
  readonly millis: number | string | undefined;
  readonly until: number | string | undefined;
  /** The one that is set, as a mapping. The trace shows it as the step's input. */
  readonly input: MappingSite;
}

const SLEEP: Rule = {
  type: 'object',
  optional: {
    millis: {
      rule: {
        type: 'number',
        expected: 'a number, 0 or more, or a placeholder',
        min: 0,
        max: Number.MAX_SAFE_INTEGER,
        orPlaceholder: true,
      },
      description: 'How long to wait: a number or a placeholder.',
    },
    until: {
      // An ISO time passes as a placeholder here, and is parsed once it has been evaluated.
      rule: primitive(
        'an ISO 8601 time with a zone, epoch milliseconds or a placeholder',
        'timestamp',
        'placeholder',
      ),
      description: 'An ISO 8601 time with a zone, epoch milliseconds or a placeholder.',
    },
  },
  exactlyOneOf: ['millis', 'until'],
};

export const sleep: StepKind<SleepStep, SleepNode> = {
  isLeaf: true,
  required: { sleep: { rule: SLEEP, description: 'Waits. Give either millis or until.' } },
  compile: (step, parts) => ({
    kind: 'sleep',
    millis: step.sleep.millis,
    until: step.sleep.until,
    input: parts.input(['sleep'], step.sleep),
  }),
};
