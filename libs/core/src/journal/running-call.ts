import type { Transaction } from '../contracts.js';
import { stepError } from '../engine/evaluation.js';
import { unwatch, type Watcher } from '../engine/scope.js';
import { FlowError, SystemException } from '../errors.js';
import { toFlowError } from '../run-errors.js';
import type { DataRecord } from '../values/data.js';
import { defensiveCopy } from '../values/defensive-copy.js';
import { describeMarker, findMarker, frozenCopy, WHAT_IS_DATA } from '../values/frozen-copy.js';
import { TO_RECEIVER, type CallReceiver } from './direct-invoker.js';
import type { PendingRequest } from './journal.js';
import type { Performer } from './performer.js';
import type { Answer, AttemptRequest, CallWork } from './requests.js';
import { Call, type CallOwner } from './step-call.js';

/** Ends with the first of: the call's answer, its timeout, the end of its grace after an abort. */
export class RunningCall implements CallReceiver, CallOwner, Watcher {
  previous: Watcher | undefined = undefined;
  next: Watcher | undefined = undefined;
  private readonly request: AttemptRequest;
  private readonly call: Call;
  /** Set once the call is abandoned. It is called when the operation ends after all. */
  private onLateEnd: (() => void) | undefined = undefined;
  private cancelTimer: (() => void) | undefined = undefined;
  private ended = false;

  constructor(
    private readonly performer: Performer,
    private readonly pending: PendingRequest,
    private readonly work: CallWork,
  ) {
    this.request = pending.request as AttemptRequest;
    this.call = new Call(performer.run, performer.keys, this.request, work, this);
  }

  start(): void {
    const { settings, run } = this.performer;
    const { module, operation } = this.request;
    const { timeoutMillis } = this.work;
    const { stop } = this.pending;
    let input: DataRecord;
    try {
      input = defensiveCopy(this.work.input, run.values);
    } catch (thrown) {
      return this.end({ type: 'error', error: toFlowError(thrown), effect: 'none' });
    }
    stop.watch(this);
    if (stop.abortedBy) this.allowGrace(stop.abortedBy);
    else if (timeoutMillis !== undefined) this.limitTo(timeoutMillis);

    const { invoker, invokeDirect } = settings;
    const call = this.call.view();
    let answer: unknown;
    try {
      answer = invokeDirect
        ? invokeDirect(module!, operation!, input, call, this)
        : invoker.invoke(module!, operation!, input, call);
      if (answer !== TO_RECEIVER) answer = Promise.resolve(answer);
    } catch (thrown) {
      answer = Promise.reject(thrown as Error);
    }
    if (answer !== TO_RECEIVER) this.receiveFrom(answer as Promise<unknown>);
  }

  succeed(value: unknown): void {
    this.onLateEnd?.();
    this.end({ type: 'value', value });
  }

  /** Only an error that the operation raised on purpose shows that the call had no effect. */
  fail(thrown: unknown): void {
    this.onLateEnd?.();
    const error = toFlowError(thrown);
    const isDeliberate = thrown instanceof FlowError && !this.pending.stop.abortedBy;
    const hadNoEffect = error.kind === 'business' || (error.kind !== 'system' && isDeliberate);
    this.end({ type: 'error', error, effect: hadNoEffect ? 'none' : 'unknown' });
  }

  get lastProgress(): unknown {
    const { calls, run } = this.performer;
    return defensiveCopy({ value: calls.lastProgress(this.pending) }, run.values).value;
  }

  async record(transaction: Transaction, output: unknown): Promise<void> {
    const { calls, run } = this.performer;
    this.requireRunning('recordIn');
    await calls.record(this.pending, transaction, frozenCopy(output, run.values));
  }

  async saveProgress(progress: unknown): Promise<void> {
    const { calls, run } = this.performer;
    this.requireRunning('progress');
    const copy = frozenCopy({ progress }, run.values) as DataRecord;
    const found = findMarker(copy);
    if (found)
      throw stepError(
        this.request.path,
        `${describeMarker('call', found)}. ${WHAT_IS_DATA}`,
        'NOT_DATA',
      );
    await calls.saveProgress(this.pending, copy.progress);
  }

  private requireRunning(method: string): void {
    if (!this.ended) return;
    const text = `Step "${this.request.path}": call.${method}() came after its attempt had ended, as by a timeout`;
    throw new SystemException(text, { code: 'ATTEMPT_OVER' });
  }

  onScopeChange(): void {
    const { performer } = this;
    const error = this.pending.stop.abortedBy;
    if (!error) return;
    this.cancelTimer?.();
    this.call.abort(error);
    performer.inOwnContext(() => {
      if (this.ended) return;
      // Only a call that can be undone is worth waiting for: it may yet return, and need undoing.
      if (this.request.undoable !== 'never') this.allowGrace(error);
      else void performer.settings.platform.nextTurn().then(() => this.abandon(error));
    });
  }

  private limitTo(timeoutMillis: number): void {
    this.cancelTimer = this.performer.startTimeout(timeoutMillis, () => {
      const { path, module, operation } = this.request;
      const text = `${module}.${operation} did not answer within ${timeoutMillis} ms`;
      const error = new SystemException(`Step "${path}": ${text}`, { code: 'TIMEOUT' });
      this.call.abort(error);
      this.abandon(error);
    });
  }

  private allowGrace(error: FlowError): void {
    const { platform, clock, cancelGraceMillis } = this.performer.settings;
    this.cancelTimer = platform.startTimer(clock, cancelGraceMillis, () => {
      this.call.abort(error);
      this.end({ type: 'error', error, effect: 'unknown' });
    });
  }

  private abandon(error: FlowError): void {
    if (this.ended) return;
    this.performer.abandon(new Promise<void>((resolve) => (this.onLateEnd = resolve)));
    this.end({ type: 'error', error, effect: 'unknown' });
  }

  private receiveFrom(answer: Promise<unknown>): void {
    answer.then(
      (value) => this.succeed(value),
      (thrown) => this.fail(thrown),
    );
  }

  private end(answer: Answer): void {
    if (this.ended) return;
    this.ended = true;
    unwatch(this);
    this.cancelTimer?.();
    this.performer.finishCall(this.pending, answer);
  }
}
