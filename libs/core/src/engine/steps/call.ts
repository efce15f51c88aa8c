import type { CallStep, Invocation } from '../../definition/definition.js';
import { FlowError, SystemException } from '../../errors.js';
import { nextTurn } from '../../host.js';
import { toFlowError } from '../../run-errors.js';
import type { DataRecord } from '../../values/data.js';
import { lend } from '../../values/lend.js';
import { EMPTY } from '../../values/ownership.js';
import { evaluateInput, type Frame } from '../frame.js';
import { after } from '../journal.js';
import { Leaf, type Settled } from '../leaf.js';
import { Call } from '../step-call.js';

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

  start(input: DataRecord): Promise<Settled> {
    const { abortedBy } = this.frame.scope;
    if (abortedBy && !this.mustFinish())
      return Promise.resolve({ error: abortedBy, effect: 'none' });
    const lent = lend(input, this.frame.run.values);
    return new Promise((settle) => this.invoke(lent, settle));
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

  /** Calls `settle` with the first of: the call's answer, its timeout, the end of its grace. */
  private invoke(input: DataRecord, settle: (settled: Settled) => void): void {
    const { run, scope } = this.frame;
    const { invoker, clock, cancelGraceMillis } = run.settings;
    const { module, operation, timeoutMillis, compensate } = this.step;
    const call = new Call(this);
    let cancelTimer: (() => void) | undefined;
    let ended = false;

    const end = (settled: Settled) => {
      ended = true;
      scope.unwatch(onScopeChange);
      cancelTimer?.();
      settle(settled);
    };
    const leaveRunning = (error: FlowError) => {
      if (ended) return;
      const stragglers = (run.stragglers ??= new Set()).add(running);
      void running.then(() => stragglers.delete(running));
      end({ error, effect: 'unknown' });
    };
    const onScopeChange = () => {
      const error = scope.abortedBy;
      if (!error) return;
      cancelTimer?.();
      Call.abort(call, error);
      // Only a call that can be undone is worth waiting for: it may yet return, and need undoing.
      if (!compensate) void nextTurn().then(() => leaveRunning(error));
      else cancelTimer = after(clock, cancelGraceMillis, () => end({ error, effect: 'unknown' }));
    };
    const onThrow = (thrown: unknown) => {
      const error = toFlowError(thrown);
      const doubtful = error.kind === 'system' || !(thrown instanceof FlowError) || scope.abortedBy;
      end({ error, effect: error.kind !== 'business' && doubtful ? 'unknown' : 'none' });
    };

    scope.watch(onScopeChange);
    const { abortedBy } = scope;
    if (abortedBy) {
      cancelTimer = after(clock, cancelGraceMillis, () => {
        end({ error: abortedBy, effect: 'unknown' });
        Call.abort(call, abortedBy);
      });
    } else if (timeoutMillis !== undefined) {
      cancelTimer = after(clock, timeoutMillis, () => {
        const text = `${module}.${operation} did not answer within ${timeoutMillis} ms`;
        const error = new SystemException(`Step "${this.path}": ${text}`, { code: 'TIMEOUT' });
        leaveRunning(error);
        Call.abort(call, error);
      });
    }
    let answer: Promise<unknown>;
    try {
      answer = Promise.resolve(invoker.invoke(module, operation, input, call));
    } catch (thrown) {
      answer = Promise.reject(thrown as Error);
    }
    const running: Promise<void> = answer.then((value) => end({ value }), onThrow);
  }
}
