import type { Work } from '../../journal/requests.js';
import type { SleepNode } from '../../language/steps/sleep.js';
import type { DataRecord } from '../../values/data.js';
import { readInstant } from '../../values/instant.js';
import { runAttempts } from '../attempt-loop.js';
import { evaluateInput, wrongValue } from '../evaluation.js';
import type { Task } from '../fiber.js';
import type { Frame, StepResult } from '../frame.js';
import { Leaf } from '../leaf.js';

const ACCEPTED = {
  millis: 'a number of milliseconds, 0 or more',
  until: 'a Date, epoch milliseconds or an ISO 8601 time with a zone (2030-01-31T09:00Z)',
};

const isDuration = (millis: unknown): millis is number =>
  typeof millis === 'number' && millis >= 0 && millis <= Number.MAX_SAFE_INTEGER;

class SleepLeaf extends Leaf<SleepNode> {
  evaluateInput(): DataRecord {
    return evaluateInput(this.frame, this.path, this.rules.input);
  }

  work(input: DataRecord, startTime: number): Work {
    const key = this.rules.until === undefined ? 'millis' : 'until';
    const value = input[key];
    const until =
      key === 'until' ? readInstant(value) : isDuration(value) ? startTime + value : undefined;
    if (until !== undefined) return { type: 'wait', until };
    const site = { key: `sleep.${key}`, written: this.rules[key] };
    return { type: 'fail', error: wrongValue(this.frame, this.path, site, value, ACCEPTED[key]) };
  }
}

export function runSleep(node: SleepNode, frame: Frame, path: string): Task<StepResult> {
  return runAttempts(new SleepLeaf('wait', frame, node.name, path, node));
}
