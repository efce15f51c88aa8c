import type { WaitForStep } from '../../language/steps/wait-for.js';
import type { SleepStep } from '../../language/steps/sleep.js';
import { StepExecutionException, SystemException } from '../../errors.js';
import type { DataRecord } from '../../values/data.js';
import { readInstant } from '../../values/instant.js';
import { EMPTY, seal } from '../../values/ownership.js';
import { evaluateInput, evaluateValue, wrongValue } from '../evaluation.js';
import { HALTED, type Frame } from '../frame.js';
import type { Awaited } from '../journal.js';
import { Leaf, type Settled } from '../leaf.js';
import { CallbackWatcher } from '../scope.js';
import type { Task } from '../task.js';

/** Gives a signal's payload, `undefined` when the time came, or `HALTED`. */
function wait(frame: Frame, awaited: Awaited): Promise<DataRecord | undefined | typeof HALTED> {
  const { scope, run } = frame;
  if (scope.halted) return Promise.resolve(HALTED);
  return new Promise((resolve) => {
    const onHalt = new CallbackWatcher(() => {
      onHalt.unwatch();
      cancel();
      resolve(HALTED);
    });
    scope.watch(onHalt);
    const cancel = run.journal.wait(awaited, (payload) => {
      onHalt.unwatch();
      resolve(payload);
    });
  });
}

/** The delay before another attempt. */
export function* pause(frame: Frame, awaited: Awaited): Task<null> {
  yield wait(frame, awaited);
  return null;
}

function interruption({ frame, path }: Leaf): Settled {
  const text = `Step "${path}" stopped waiting because another branch or item failed`;
  const error = frame.scope.abortedBy ?? new StepExecutionException(text, { code: 'INTERRUPTED' });
  return { error, effect: 'none', interrupted: true };
}

export class SleepLeaf extends Leaf {
  readonly kind = 'wait';

  constructor(
    frame: Frame,
    path: string,
    private readonly step: SleepStep,
  ) {
    super(frame, step.name, path, step);
  }

  evaluateInput(): DataRecord {
    return evaluateInput(this.frame, this, 'sleep', this.step.sleep);
  }

  start(input: DataRecord): Promise<Settled> {
    return wait(this.frame, { slot: this, until: this.wakeTime(input) }).then((woken) =>
      woken === HALTED ? interruption(this) : { value: EMPTY },
    );
  }

  private wakeTime({ millis, until }: DataRecord): number {
    const { frame, step } = this;
    if (step.sleep.until === undefined) {
      if (typeof millis === 'number' && millis >= 0 && millis <= Number.MAX_SAFE_INTEGER) {
        return this.since + millis;
      }
      const accepted = 'a number of milliseconds, 0 or more';
      throw wrongValue(frame, this, 'sleep.millis', step.sleep.millis, millis, accepted);
    }
    const time = readInstant(until);
    if (time !== undefined) return time;
    const accepted =
      'a Date, epoch milliseconds or an ISO 8601 time with a zone (2030-01-31T09:00Z)';
    throw wrongValue(frame, this, 'sleep.until', step.sleep.until, until, accepted);
  }
}

export class SignalLeaf extends Leaf {
  readonly kind = 'wait';

  constructor(
    frame: Frame,
    path: string,
    private readonly step: WaitForStep,
  ) {
    super(frame, step.name, path, step);
  }

  evaluateInput(): DataRecord {
    const { signal, key: written } = this.step.waitFor;
    if (written === undefined) return seal({ signal });
    const key = evaluateValue(this.frame, this, 'waitFor.key', written);
    if (typeof key === 'string' || typeof key === 'number' || typeof key === 'bigint') {
      return seal({ signal, key: String(key) });
    }
    throw wrongValue(this.frame, this, 'waitFor.key', written, key, 'text or a number');
  }

  async start(input: DataRecord): Promise<Settled> {
    const { waitFor, timeoutMillis = Infinity } = this.step;
    const signal = { name: waitFor.signal, key: input.key as string | undefined };
    const woken = await wait(this.frame, { slot: this, until: this.since + timeoutMillis, signal });
    if (woken === HALTED) return interruption(this);
    if (woken) return { value: woken };
    const text = `Step "${this.path}": no signal "${signal.name}" came within ${timeoutMillis} ms`;
    return { error: new SystemException(text, { code: 'TIMEOUT' }), effect: 'none' };
  }
}
