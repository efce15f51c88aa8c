import type { Compensation } from '../language/steps/call.js';
import type { FlowError } from '../errors.js';
import { LayeredView } from '../evaluators/layered-view.js';
import { toFlowError } from '../run-errors.js';
import type { ContextVersion } from '../trace/context-version.js';
import type { DataRecord } from '../values/data.js';
import { EMPTY } from '../values/ownership.js';
import { runAttempts } from './attempt-loop.js';
import { evaluateInput } from './evaluation.js';
import { frameWith, type Frame, type Log } from './frame.js';
import type { Leaf } from './leaf.js';
import type { Run } from './run.js';
import { CancellationScope } from './scope.js';
import { idempotencyKey } from './step-call.js';
import { CallLeaf } from './steps/call.js';
import type { Task } from './task.js';

/** How to undo one call. It waits in the log, next to the call's entries. */
export class Undo extends CallLeaf {
  override readonly kind = 'undo';
  taken = false;
  private readonly context: ContextVersion;
  private readonly input: { values: DataRecord } | { error: FlowError };

  constructor(
    call: Leaf,
    compensation: Compensation,
    private readonly refusalsOfCall: number,
  ) {
    const { frame } = call;
    super(frame, call.stepName, call.path, compensation);
    this.onError = undefined;
    this.context = frame.context.version;
    // Evaluated now, while the context stands as it did after the call.
    try {
      const view = new LayeredView(call.last?.rawOutput ?? EMPTY, frame.context.view());
      const mapping = compensation.input ?? EMPTY;
      this.input = { values: evaluateInput(frame, call, 'compensate.input', mapping, view) };
    } catch (thrown) {
      this.input = { error: toFlowError(thrown) };
    }
  }

  override evaluateInput(): DataRecord {
    if ('error' in this.input) throw this.input.error;
    return this.input.values;
  }

  override before(): ContextVersion {
    return this.context;
  }

  /** Runs outside the run's scope, so that neither a deadline nor a cancellation can stop it. */
  *perform(log: Log): Task<void> {
    const { run } = this.frame;
    this.taken = true;
    this.undoes = idempotencyKey(run, this.path, false, this.refusalsOfCall);
    this.frame = frameWith(this.frame, { log, scope: new CancellationScope() });
    this.renew();
    const turn = run.journal.pace();
    if (turn) yield turn;
    if (yield* runAttempts(this)) run.failedUndos.push(this);
  }
}

/** Notes a call that has ended as one to undo, if it had an effect or may have had one. */
export function registerUndo(call: Leaf, compensation: Compensation): void {
  if (call.refusalsAtEffect === undefined) return;
  if (call.last?.effect !== 'returned' && !compensation.whenUnknown) return;
  call.frame.log.push(new Undo(call, compensation, call.refusalsAtEffect));
}

/** Undoes the calls in a frame's log, newest first. Says whether there were any. */
export function* undoCalls({ run, log }: Frame, path: string): Task<boolean> {
  const pending = (log as unknown[])
    .flat(Infinity)
    .filter((item): item is Undo => item instanceof Undo && !item.taken);
  if (pending.length === 0) return false;
  yield* run.journal.record({ kind: 'undoing', path, attempt: 0 }, awaitStragglers(run));
  for (const undo of pending.reverse()) yield* undo.perform(log);
  return true;
}

/** So that a refund does not overtake its charge. */
function* awaitStragglers(run: Run): Task<null> {
  if (!run.stragglers?.size) return null;
  const { clock, cancelGraceMillis } = run.settings;
  const stragglers = [...run.stragglers];
  const waited = run.abortedAt === undefined ? 0 : clock.now() - run.abortedAt;
  let cancelTimer: (() => void) | undefined;
  yield new Promise<unknown>((resolve) => {
    cancelTimer = run.settings.platform.startTimer(clock, cancelGraceMillis - waited, () =>
      resolve(null),
    );
    void Promise.all(stragglers).then(resolve);
  });
  cancelTimer?.();
  // They have had their grace: one that hangs for good must not hold up every later undoing.
  for (const straggler of stragglers) run.stragglers.delete(straggler);
  return null;
}
