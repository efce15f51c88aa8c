import type { FlowError } from '../errors.js';
import { FlowCancelledException, FlowFailedException, toFlowError } from '../run-errors.js';
import { StepTraceEntry } from '../trace/entry.js';
import { FrozenFlowResult, type CompensationError, type FlowResult } from '../trace/result.js';
import type { FlowStatus } from '../trace/result.js';
import { StepTrace } from '../trace/trace.js';
import type { DataRecord } from '../values/data.js';
import { defensiveCopy } from '../values/defensive-copy.js';
import { EMPTY } from '../values/ownership.js';
import { undoCalls } from './compensation.js';
import { ExecutionContext } from './context.js';
import { spawn, type Task } from './fiber.js';
import { evaluateFlowOutput, runFlowSteps } from './flow-body.js';
import { HALTED, type Failure, type Frame, type Log, type StepResult } from './frame.js';
import type { Run } from './run.js';

export interface RunResult {
  readonly result: FlowResult;
  /** Why the run did not complete. */
  readonly failure: Failure | undefined;
  /** Whether the run as a whole began to undo its calls. */
  readonly undone: boolean;
}

/** Takes the run up to its first requests. From there on its journal moves it. */
export function startRun(run: Run, onEnd: (end: RunResult) => void): void {
  spawn(runFlow(run), onEnd, run.crash);
}

/** A whole run, from its first step to the end of any undoing. */
function* runFlow(run: Run): Task<RunResult> {
  const { scope, journal } = run;
  const context = new ExecutionContext(run.input);
  const frame: Frame = { run, flow: run.plan.root, context, scope, log: [], prefix: '' };
  const stepsResult = (yield runFlowSteps(frame, '', run)) as StepResult;

  const asFailure = (error?: FlowError) => error && { error, step: undefined, effects: [] };
  const { cancelledBy } = run;
  let failure: Failure | undefined =
    asFailure(cancelledBy) ??
    (stepsResult === HALTED ? undefined : stepsResult) ??
    asFailure(scope.abortedBy);
  let output = EMPTY;
  try {
    if (!failure) output = evaluateFlowOutput(frame, '');
  } catch (thrown) {
    failure = asFailure(run.redact(toFlowError(thrown)));
  }

  if (failure && !cancelledBy) {
    const { step, error } = failure;
    run.events.emit('UnhandledError', run.settings.clock.now(), step, { error });
  }
  const undone = failure ? yield* undoCalls(frame, '') : false;
  for (let round = 0; round < journal.undoRounds; round++) {
    for (const undo of run.failedUndos.splice(0)) yield* undo.perform(frame.log);
  }
  const status = cancelledBy ? 'cancelled' : failure ? 'failed' : 'completed';
  // A compensation may have met a secret that the error quotes.
  if (failure && run.mask) failure = { ...failure, error: run.redact(failure.error) };
  return { result: toResult(frame, status, output), failure, undone };
}

function collectEntries(log: Log, entries: StepTraceEntry[]): StepTraceEntry[] {
  for (const item of log) {
    if (item instanceof StepTraceEntry) entries.push(item);
    else if (Array.isArray(item)) collectEntries(item, entries);
  }
  return entries;
}

const NO_ERRORS: readonly CompensationError[] = Object.freeze([]);

function toResult(
  { run, context, log }: Frame,
  status: FlowStatus,
  output: DataRecord,
): FlowResult {
  const errors = run.failedUndos.map(({ leaf }) => {
    const { stepName, path, lastOutcome } = leaf!;
    return Object.freeze({ stepName, path, error: run.redact(lastOutcome!.error!) });
  });
  const entries = collectEntries(log, []);
  const { mask } = run;
  const fields = {
    runId: run.id,
    flowName: run.flowName,
    status,
    context: defensiveCopy(context.snapshot(), run.values),
    output: defensiveCopy(output, run.values),
    trace: new StepTrace(
      mask ? entries.map((each) => StepTraceEntry.remasked(each, mask)) : entries,
    ),
    compensationErrors: errors.length > 0 ? Object.freeze(errors) : NO_ERRORS,
  };
  return new FrozenFlowResult(fields, run.input, mask);
}

export function announceEnd(run: Run, { result, failure }: RunResult, startTime: number): void {
  const { status, trace, output } = result;
  const details = { startTime, status, trace, output, error: failure?.error ?? null };
  run.events.emit('FlowEnd', run.settings.clock.now(), undefined, details);
}

/** What the caller of a run that did not complete is rejected with. */
export function toException(result: FlowResult, { error, step }: Failure): FlowError {
  const run = `Flow "${result.flowName}" (run ${result.runId})`;
  const notUndone = result.compensationErrors.map(({ path }) => path);
  const warning =
    notUndone.length > 0 ? ` (could not undo: ${notUndone.slice(0, 10).join(', ')})` : '';
  if (result.status === 'cancelled') {
    return new FlowCancelledException(`${run} was cancelled${warning}`, error, result);
  }
  const named = !step || error.message.startsWith(`Step "${step.path}"`);
  const place = named ? '' : ` at step "${step.path}"`;
  return new FlowFailedException(
    `${run} failed${place}: ${error.message}${warning}`,
    error,
    result,
  );
}
