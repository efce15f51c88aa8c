import type { FlowStatus } from '../../../core/src/index.js';
import { ContextVersion, EMPTY, FrozenFlowResult, RunMask } from '../../../core/src/internal.js';
import { StepTrace, StepTraceEntry, type RunResult } from '../../../core/src/internal.js';
import type { ArchivedAttempt, RunHistory } from '../../../durable/src/internal.js';
import type { Attempt } from './timeline.js';

/** Builds the result of a run that `storeExecuted` stored. `attempts` are those of its records. */
export function archivedResult(
  { id, plan, input, attributes, records }: RunHistory,
  attempts: readonly Attempt[],
  status: FlowStatus,
): RunResult {
  const collected = plan.createMask?.() ?? new RunMask();
  const contexts = new Map<number | undefined, ContextVersion>();
  const end = records.findLast((record) => record.kind === 'result');
  collected.collectSecrets([input, attributes, end?.output]);
  for (const [index, record] of records.entries()) {
    if (record.kind !== 'context') continue;
    collected.collectSecrets(record.changes);
    contexts.set(index + 1, new ContextVersion(record.changes, contexts.get(record.previous)));
  }
  for (const { outcome } of attempts) {
    collected.collectSecrets([outcome.evaluatedInput, outcome.rawOutput, outcome.mappedOutput]);
    if (outcome.error) collected.redact(outcome.error);
  }
  const mask = collected.isEmpty ? undefined : collected;
  const entries = attempts.map(({ outcome, record }) => {
    const error = outcome.error && (mask?.redact(outcome.error) ?? outcome.error);
    const { kind, before } = record as ArchivedAttempt;
    return new StepTraceEntry(kind, { ...outcome, error }, contexts.get(before)!, mask);
  });
  const failedUndos = entries
    .filter((entry, index) => entry.compensation && attempts[index]!.outcome.decision === 'fail')
    // A run lists them as they fail, which in parallel branches is not the order of the trace.
    .sort((one, other) => one.endTime - other.endTime)
    .map(({ stepName, path, error }) => ({ stepName, path, error: error! }));
  const finallyErrors = records
    .filter((record) => record.kind === 'finallyError')
    .map(({ stepName, failedAt, error }) => ({
      stepName,
      path: failedAt,
      error: mask?.redact(error) ?? error,
    }));
  const compensationErrors = [...failedUndos, ...finallyErrors];

  const { context = EMPTY, output = EMPTY, error, failedAt } = end ?? {};
  const trace = new StepTrace(entries);
  const flowName = plan.root.name;
  const fields = { runId: id, flowName, status, context, output, trace, compensationErrors };
  const last = entries.findLast(({ path, compensation }) => path === failedAt && !compensation);
  const step = last && {
    stepName: last.stepName,
    path: last.path,
    attempt: last.attempt,
    module: null,
    operation: null,
  };
  const failure = error && { error: mask?.redact(error) ?? error, step, effects: [] };
  const result = new FrozenFlowResult(fields, input, mask);
  return { result, failure, undone: true, unwound: false, finallyErrors };
}
