import { describeDuration, readDuration } from '../../language/duration.js';
import type { SleepNode } from '../../language/steps/sleep.js';
import { readInstant } from '../../values/instant.js';
import { evaluateInput, wrongValue } from '../evaluation.js';
import type { LeafKind } from '../leaf.js';

const ACCEPTED = {
  duration: describeDuration(0),
  millis: 'a number of milliseconds, 0 or more',
  until: 'a Date, epoch milliseconds or an ISO 8601 time with a zone (2030-01-31T09:00Z)',
};

function after(startTime: number, millis: unknown): number | undefined {
  const isDuration = typeof millis === 'number' && millis >= 0 && millis <= Number.MAX_SAFE_INTEGER;
  return isDuration ? startTime + millis : undefined;
}

export const sleep: LeafKind<SleepNode> = {
  requestKind: 'wait',
  evaluateInput: ({ frame, path, rules }) => evaluateInput(frame, path, rules.input),
  work({ frame, path, rules }, input, startTime) {
    const key =
      rules.duration !== undefined ? 'duration' : rules.until === undefined ? 'millis' : 'until';
    const millis = key === 'duration' ? readDuration(input.duration) : input.millis;
    const until = key === 'until' ? readInstant(input.until) : after(startTime, millis);
    if (until !== undefined) return { type: 'wait', until };
    const site = { key: key === 'duration' ? 'sleep' : `sleep.${key}`, written: rules[key] };
    return { type: 'fail', error: wrongValue(frame, path, site, input[key], ACCEPTED[key]) };
  },
};
