import { StepExecutionException, type FlowError } from '../errors.js';
import { LayeredView } from '../evaluators/layered-view.js';
import type { Work } from '../journal/requests.js';
import type { CompiledCompensation } from '../language/steps/call.js';
import { toFlowError } from '../run-errors.js';
import type { ContextVersion } from '../trace/context-version.js';
import type { DataRecord } from '../values/data.js';
import { EMPTY } from '../values/ownership.js';
import { evaluateInput } from './evaluation.js';
import { until, type Task } from './fiber.js';
import { frameWith, type Frame, type Log } from './frame.js';
import { callWork, Leaf, type LeafKind } from './leaf.js';
import { SimpleRequest } from './simple-request.js';
import { CancellationScope } from './scope.js';

/** The compensation of one call. It waits in the log, next to the call's trace entries. */
export class Undo implements LeafKind<CompiledCompensation> {
  readonly requestKind = 'undo';
  readonly contextBefore: ContextVersion;
  /** Its attempts, once it has been started. */
  leaf: Leaf<CompiledCompensation> | undefined = undefined;
  private readonly input: DataRecord | undefined = undefined;
  private readonly inputError: FlowError | undefined = undefined;

  constructor(
    private readonly call: Leaf,
    private readonly compensation: CompiledCompensation,
  ) {
    const { frame, path, lastOutcome } = call;
    this.contextBefore = frame.context.version;
    // Evaluated now, while the context stands as it did after the call.
    try {
      const { rawOutput, undoInput, undoInputError: failed } = lastOutcome ?? {};
      if (failed) throw new StepExecutionException(failed.message, { code: failed.code });
      const view = new LayeredView(rawOutput ?? EMPTY, frame.context.view());
      this.input = undoInput ?? evaluateInput(frame, path, compensation.input, view);
      frame.run.collectSecrets(this.input);
    } catch (thrown) {
      this.inputError = toFlowError(thrown);
    }
  }

  evaluateInput(): DataRecord {
    if (this.input) return this.input;
    throw this.inputError!;
  }

  work(leaf: Leaf<CompiledCompensation>, input: DataRecord): Work {
    return callWork(leaf, input, this.call.businessErrorsAtEffect);
  }

  /** Runs outside the run's scope, so that neither a deadline nor a cancellation can stop it. */
  *perform(log: Log): Task<void> {
    const { frame, stepName, path } = this.call;
    const { run } = frame;
    const leaf = (this.leaf ??= new Leaf(this, frame, stepName, path, this.compensation));
    leaf.frame = frameWith(frame, { log, scope: new CancellationScope() });
    leaf.resetRetries();
    const turn = run.journal.yieldIfBusy();
    if (turn) yield until(turn);
    if (yield leaf) run.failedUndos.push(this);
  }
}

/** Notes a call that has ended as one to undo, if it had an effect or may have had one. */
export function registerUndo(call: Leaf, compensation: CompiledCompensation): void {
  if (call.businessErrorsAtEffect === undefined) return;
  if (call.lastOutcome?.effect !== 'returned' && !compensation.whenUnknown) return;
  call.frame.log.push(new Undo(call, compensation));
}

/** Undoes the calls in a frame's log, newest first. Says whether there were any. */
export function* undoCalls(frame: Frame, path: string): Task<boolean> {
  const { run, log } = frame;
  const undos = (log as unknown[])
    .flat(Infinity)
    .filter((item): item is Undo => item instanceof Undo && !item.leaf);
  if (undos.length === 0) return false;

  const { clock, cancelGraceMillis } = run.settings;
  const graceEnd = (run.abortedAt ?? clock.now()) + cancelGraceMillis;
  const work = { type: 'awaitAbandonedCalls', until: graceEnd } as const;
  yield new SimpleRequest(frame, { kind: 'undoing', path, attempt: 0 }, work);
  for (const undo of undos.reverse()) yield* undo.perform(log);
  return true;
}
