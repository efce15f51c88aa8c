import type { FlowError } from '../errors.js';
import { LayeredView } from '../evaluators/layered-view.js';
import type { Work } from '../journal/requests.js';
import type { CompiledCompensation } from '../language/steps/call.js';
import { toFlowError } from '../run-errors.js';
import type { ContextVersion } from '../trace/context-version.js';
import type { DataRecord } from '../values/data.js';
import { EMPTY } from '../values/ownership.js';
import { runAttempts } from './attempt-loop.js';
import { evaluateInput } from './evaluation.js';
import { until, type Task } from './fiber.js';
import { frameWith, type Frame, type Log } from './frame.js';
import { callWork, Leaf } from './leaf.js';
import { Pause } from './pending.js';
import { CancellationScope } from './scope.js';

/** The compensation of one call. It waits in the log, next to the call's trace entries. */
export class Undo extends Leaf<CompiledCompensation> {
  started = false;
  private readonly context: ContextVersion;
  private readonly input: DataRecord | undefined;
  private readonly inputError: FlowError | undefined;

  constructor(
    call: Leaf,
    compensation: CompiledCompensation,
    private readonly businessErrorsOfCall: number,
  ) {
    const { frame, path } = call;
    super('undo', frame, call.stepName, path, compensation);
    this.context = frame.context.version;
    // Evaluated now, while the context stands as it did after the call.
    try {
      const view = new LayeredView(call.lastOutcome?.rawOutput ?? EMPTY, frame.context.view());
      this.input = evaluateInput(frame, path, compensation.input, view);
    } catch (thrown) {
      this.inputError = toFlowError(thrown);
    }
  }

  evaluateInput(): DataRecord {
    if (this.input) return this.input;
    throw this.inputError!;
  }

  work(input: DataRecord): Work {
    return callWork(this, input, this.businessErrorsOfCall);
  }

  override contextBefore(): ContextVersion {
    return this.context;
  }

  /** Runs outside the run's scope, so that neither a deadline nor a cancellation can stop it. */
  *perform(log: Log): Task<void> {
    const { run } = this.frame;
    this.started = true;
    this.frame = frameWith(this.frame, { log, scope: new CancellationScope() });
    this.resetRetries();
    const turn = run.journal.yieldIfBusy();
    if (turn) yield until(turn);
    if (yield* runAttempts(this)) run.failedUndos.push(this);
  }
}

/** Notes a call that has ended as one to undo, if it had an effect or may have had one. */
export function registerUndo(call: Leaf, compensation: CompiledCompensation): void {
  if (call.businessErrorsAtEffect === undefined) return;
  if (call.lastOutcome?.effect !== 'returned' && !compensation.whenUnknown) return;
  call.frame.log.push(new Undo(call, compensation, call.businessErrorsAtEffect));
}

/** Undoes the calls in a frame's log, newest first. Says whether there were any. */
export function* undoCalls(frame: Frame, path: string): Task<boolean> {
  const { run, log } = frame;
  const undos = (log as unknown[])
    .flat(Infinity)
    .filter((item): item is Undo => item instanceof Undo && !item.started);
  if (undos.length === 0) return false;

  const { clock, cancelGraceMillis } = run.settings;
  const graceEnd = (run.abortedAt ?? clock.now()) + cancelGraceMillis;
  const work = { type: 'awaitAbandonedCalls', until: graceEnd } as const;
  yield new Pause(frame, { kind: 'undoing', path, attempt: 0 }, work);
  for (const undo of undos.reverse()) yield* undo.perform(log);
  return true;
}
