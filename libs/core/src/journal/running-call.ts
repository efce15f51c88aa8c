import { Watcher } from '../engine/scope.js';
import { FlowError, SystemException } from '../errors.js';
import { toFlowError } from '../run-errors.js';
import type { DataRecord } from '../values/data.js';
import { defensiveCopy } from '../values/defensive-copy.js';
import type { PendingRequest } from './journal.js';
import type { Performer } from './performer.js';
import type { Answer, AttemptRequest, CallWork } from './requests.js';
import { Call } from './step-call.js';

/** Ends with the first of: the call's answer, its timeout, the end of its grace after an abort. */
export class RunningCall extends Watcher {
  private readonly request: AttemptRequest;
  private readonly call: Call;
  private settled: Promise<void> | undefined;
  private cancelTimer: (() => void) | undefined;
  private ended = false;

  constructor(
    private readonly performer: Performer,
    private readonly pending: PendingRequest,
    private readonly work: CallWork,
  ) {
    super();
    this.request = pending.request as AttemptRequest;
    this.call = new Call(performer.run, performer.keys, this.request, work);
  }

  start(): void {
    const { settings, run } = this.performer;
    const { module, operation, timeoutMillis } = this.work;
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

    let answer: Promise<unknown>;
    try {
      answer = Promise.resolve(settings.invoker.invoke(module, operation, input, this.call.view()));
    } catch (thrown) {
      answer = Promise.reject(thrown as Error);
    }
    this.settled = answer.then(
      (value) => this.end({ type: 'value', value }),
      (thrown) => this.fail(thrown),
    );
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
    this.startTimer(timeoutMillis, () => {
      const { path, module, operation } = this.request;
      const text = `${module}.${operation} did not answer within ${timeoutMillis} ms`;
      const error = new SystemException(`Step "${path}": ${text}`, { code: 'TIMEOUT' });
      this.call.abort(error);
      this.abandon(error);
    });
  }

  private allowGrace(error: FlowError): void {
    this.startTimer(this.performer.settings.cancelGraceMillis, () => {
      this.call.abort(error);
      this.end({ type: 'error', error, effect: 'unknown' });
    });
  }

  private startTimer(millis: number, callback: () => void): void {
    const { platform, clock } = this.performer.settings;
    this.cancelTimer = platform.startTimer(clock, millis, callback);
  }

  private abandon(error: FlowError): void {
    if (this.ended) return;
    this.performer.abandon(this.settled!);
    this.end({ type: 'error', error, effect: 'unknown' });
  }

  /** Only an error that the operation raised on purpose shows that the call had no effect. */
  private fail(thrown: unknown): void {
    const error = toFlowError(thrown);
    const isDeliberate = thrown instanceof FlowError && !this.pending.stop.abortedBy;
    const hadNoEffect = error.kind === 'business' || (error.kind !== 'system' && isDeliberate);
    this.end({ type: 'error', error, effect: hadNoEffect ? 'none' : 'unknown' });
  }

  private end(answer: Answer): void {
    if (this.ended) return;
    this.ended = true;
    this.unwatch();
    this.cancelTimer?.();
    this.performer.finish(this.pending, answer);
  }
}
