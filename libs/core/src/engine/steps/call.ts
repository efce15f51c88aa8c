import type { CallStep, Invocation } from '../../language/steps/call.js';
import type { DataRecord } from '../../values/data.js';
import { defensiveCopy } from '../../values/defensive-copy.js';
import { EMPTY } from '../../values/ownership.js';
import { evaluateInput } from '../evaluation.js';
import type { Frame } from '../frame.js';
import { Leaf, type Settled } from '../leaf.js';
import type { Wait } from '../task.js';
import { CallUnderWay } from './call-under-way.js';

export class CallLeaf extends Leaf {
  readonly kind: 'call' | 'undo' = 'call';

  constructor(
    frame: Frame,
    stepName: string,
    path: string,
    protected readonly step: Invocation & Pick<CallStep, 'compensate'>,
  ) {
    super(frame, stepName, path, step);
  }

  evaluateInput(): DataRecord {
    return evaluateInput(this.frame, this, 'input', this.step.input ?? EMPTY);
  }

  start(input: DataRecord): Wait {
    const { abortedBy } = this.frame.scope;
    if (abortedBy && !this.mustFinish())
      return Promise.resolve({ error: abortedBy, effect: 'none' } satisfies Settled);
    const lent = defensiveCopy(input, this.frame.run.values);
    return (settle) => new CallUnderWay(this, this.step, settle).begin(lent);
  }

  willCall(): boolean {
    return !this.frame.scope.abortedBy || this.mustFinish();
  }

  /**
   * A call that a crash cut off may have had its effect. Where undoing it depends on its answer,
   * it is repeated under the same key even in a run that is ending, rather than forgotten.
   */
  private mustFinish(): boolean {
    const { compensate } = this.step;
    return (
      compensate !== undefined && !compensate.whenUnknown && this.frame.run.journal.canFinish(this)
    );
  }
}
