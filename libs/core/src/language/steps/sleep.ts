import { seal } from '../../values/ownership.js';
import type { StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { MappingSite, NodeBase } from '../node.js';
import { DURATION, primitive, type ObjectRule } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface SleepStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly sleep: Forms['sleep'];
}

export interface SleepNode extends NodeBase {
  readonly kind: 'sleep';
  /** As written. Exactly one of the three is set. */
  readonly duration: string | undefined;
  readonly millis: number | string | undefined;
  readonly until: number | string | undefined;
  /** The one that is set, as a mapping. The trace shows it as the step's input. */
  readonly input: MappingSite;
}

const SLEEP: ObjectRule = {
  type: 'object',
  optional: {
    millis: {
      rule: {
        type: 'number',
        expected: 'a number, 0 or more, or a placeholder',
        min: 0,
        max: Number.MAX_SAFE_INTEGER,
        orPlaceholder: 'any',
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
  required: {
    sleep: {
      rule: { type: 'choice', plain: DURATION, maps: [SLEEP] },
      description: 'Waits. Give a duration such as 2d, or a map with either millis or until.',
    },
  },
  compile({ sleep: written }, parts) {
    const time: Partial<Pick<SleepNode, 'duration' | 'millis' | 'until'>> =
      typeof written === 'string' ? seal({ duration: written }) : written;
    const { duration, millis, until } = time;
    return { kind: 'sleep', duration, millis, until, input: parts.input(['sleep'], time) };
  },
};
