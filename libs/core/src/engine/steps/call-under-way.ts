import type { CallStep, Invocation } from '../../language/steps/call.js';
import { FlowError, SystemException } from '../../errors.js';
import { toFlowError } from '../../run-errors.js';
import type { DataRecord } from '../../values/data.js';
import type { Leaf, Settled } from '../leaf.js';
import { Watcher } from '../scope.js';
import { Call } from '../step-call.js';

/** Ends with the first of: the call's answer, its timeout, the end of its grace after an abort. */
export class CallUnderWay extends Watcher {
  private readonly call: Call;
  private running: Promise<void> | undefined;
  private cancelTimer: (() => void) | undefined;
  private ended = false;

  constructor(
    private readonly leaf: Leaf,
    private readonly step: Invocation & Pick<CallStep, 'compensate'>,
    private readonly settle: (settled: Settled) => void,
  ) {
    super();
    this.call = new Call(leaf);
  }

  begin(input: DataRecord): void {
    const { run, scope } = this.leaf.frame;
    const { module, operation, timeoutMillis } = this.step;
    scope.watch(this);
    if (scope.abortedBy) this.allowGrace(scope.abortedBy);
    else if (timeoutMillis !== undefined) this.limitTo(timeoutMillis);

    let answer: Promise<unknown>;
    try {
      answer = Promise.resolve(
        run.settings.invoker.invoke(module, operation, input, this.call.view()),
      );
    } catch (thrown) {
      answer = Promise.reject(thrown as Error);
    }
    this.running = answer.then(
      (value) => this.end({ value }),
      (thrown) => this.fail(thrown),
    );
  }

  onScopeChange(): void {
    const { run, scope } = this.leaf.frame;
    const error = scope.abortedBy;
    if (!error) return;
    this.cancelTimer?.();
    this.call.abort(error);
    run.inOwnContext(() => {
      if (this.ended) return;
      // Only a call that can be undone is worth waiting for: it may yet return, and need undoing.
      if (this.step.compensate) this.allowGrace(error);
      else void run.settings.platform.nextTurn().then(() => this.leaveRunning(error));
    });
  }

  private limitTo(timeoutMillis: number): void {
    const { leaf, step } = this;
    this.cancelTimer = this.leaf.frame.run.settings.platform.startTimer(
      leaf.frame.run.settings.clock,
      timeoutMillis,
      () => {
        const text = `${step.module}.${step.operation} did not answer within ${timeoutMillis} ms`;
        const error = new SystemException(`Step "${leaf.path}": ${text}`, { code: 'TIMEOUT' });
        this.call.abort(error);
        this.leaveRunning(error);
      },
    );
  }

  private allowGrace(error: FlowError): void {
    const { clock, cancelGraceMillis } = this.leaf.frame.run.settings;
    this.cancelTimer = this.leaf.frame.run.settings.platform.startTimer(
      clock,
      cancelGraceMillis,
      () => {
        this.call.abort(error);
        this.end({ error, effect: 'unknown' });
      },
    );
  }

  private leaveRunning(error: FlowError): void {
    if (this.ended) return;
    const running = this.running!;
    const stragglers = (this.leaf.frame.run.stragglers ??= new Set()).add(running);
    void running.then(() => stragglers.delete(running));
    this.end({ error, effect: 'unknown' });
  }

  private fail(thrown: unknown): void {
    const error = toFlowError(thrown);
    const { abortedBy } = this.leaf.frame.scope;
    const doubtful = error.kind === 'system' || !(thrown instanceof FlowError) || abortedBy;
    this.end({ error, effect: error.kind !== 'business' && doubtful ? 'unknown' : 'none' });
  }

  private end(settled: Settled): void {
    if (this.ended) return;
    this.ended = true;
    this.unwatch();
    this.cancelTimer?.();
    this.settle(settled);
  }
}
