import { SystemException } from '../../errors.js';
import type { ErrorAnswer, Work } from '../../journal/requests.js';
import type { WaitForNode } from '../../language/steps/wait-for.js';
import type { DataRecord } from '../../values/data.js';
import { seal } from '../../values/ownership.js';
import { runAttempts } from '../attempt-loop.js';
import { evaluateValue, wrongValue } from '../evaluation.js';
import type { Task } from '../fiber.js';
import type { Frame, StepResult } from '../frame.js';
import { Leaf } from '../leaf.js';

class WaitForLeaf extends Leaf<WaitForNode> {
  evaluateInput(): DataRecord {
    const { signal, key: site } = this.rules;
    if (!site) return seal({ signal });
    const key = evaluateValue(this.frame, this.path, site);
    if (typeof key === 'string' || typeof key === 'number' || typeof key === 'bigint') {
      return seal({ signal, key: String(key) });
    }
    throw wrongValue(this.frame, this.path, site, key, 'text or a number');
  }

  work(input: DataRecord, startTime: number): Work {
    const { signal: name, timeoutMillis = Infinity } = this.rules;
    const signal = { name, key: input.key as string | undefined };
    return { type: 'wait', until: startTime + timeoutMillis, signal };
  }

  override answerWhenDue(): ErrorAnswer {
    const { signal, timeoutMillis } = this.rules;
    const text = `Step "${this.path}": no signal "${signal}" came within ${timeoutMillis} ms`;
    return { type: 'error', error: new SystemException(text, { code: 'TIMEOUT' }), effect: 'none' };
  }
}

export function runWaitFor(node: WaitForNode, frame: Frame, path: string): Task<StepResult> {
  return runAttempts(new WaitForLeaf('wait', frame, node.name, path, node));
}
