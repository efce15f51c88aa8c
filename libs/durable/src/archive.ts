import { frozenCopy, ContextVersion, EMPTY, FrozenFlowResult } from '../../core/src/internal.js';
import { StepTrace, StepTraceEntry, type RunResult, type Run } from '../../core/src/internal.js';
import type { DataRecord, FlowStatus } from '../../core/src/index.js';
import type { Mask } from '../../core/src/internal.js';
import { runError } from './errors.js';
import type { RunHistory } from './journal/playback.js';
import { isEffectRecord, type JournalRecord } from './journal/records.js';
import type { Services } from './services.js';
import { summarizeEnd } from './summary.js';

// A run made with `execute` has no journal to walk again, so its finished trace is stored instead.

function toRecords({ result, failure }: RunResult, storable: Storable): JournalRecord[] {
  const records: JournalRecord[] = [];
  const numbers = new Map<ContextVersion | undefined, number>();
  const numberOf = (version: ContextVersion): number => {
    const unseen: ContextVersion[] = [];
    let each: ContextVersion | undefined = version;
    for (; each && !numbers.has(each); each = each.previous) unseen.push(each);
    for (const next of unseen.reverse()) {
      const changes = storable(next.changes);
      numbers.set(
        next,
        records.push({ kind: 'context', changes, previous: numbers.get(next.previous) }),
      );
    }
    return numbers.get(version)!;
  };

  for (const entry of result.trace.entries) {
    const { stepName, path, attempt, error, startTime, endTime, skipped, compensation } = entry;
    const facts = { stepName, path, attempt, error, startTime, endTime, skipped, compensation };
    const before = numberOf(StepTraceEntry.versionOf(entry));
    const stuck = compensation && result.compensationErrors.some((each) => each.error === error);
    const outcome = {
      ...facts,
      evaluatedInput: storable(entry.evaluatedInput),
      rawOutput: storable(entry.rawOutput),
      mappedOutput: storable(entry.mappedOutput),
      effect: error ? 'unknown' : 'returned',
      decision: stuck ? 'fail' : 'proceed',
    } as const;
    records.push({
      kind: compensation ? 'undo' : 'call',
      path,
      attempt,
      at: endTime,
      outcome,
      before,
    });
  }
  const [context, output] = [storable(result.context), storable(result.output)];
  records.push({
    kind: 'result',
    context,
    output,
    error: failure?.error,
    failedAt: failure?.step?.path,
  });
  return records;
}

type Storable = <Value extends DataRecord | null>(value: Value) => Value;

export async function archiveRun(
  { store, codec, definitions, interpreter }: Services,
  { id, plan, flowName, input, attributes }: Run,
  conclusion: RunResult,
  startTime: number,
): Promise<void> {
  // The run has ended, so what cannot be stored becomes a marker rather than an error.
  const storable: Storable = (value) => {
    const owned = frozenCopy(value, codec.policy) as typeof value;
    const objection = owned && codec.validate(owned);
    return objection ? ({ notStored: `The value ${objection}` } as unknown as typeof value) : owned;
  };
  const run = {
    id,
    flowName,
    definitionHash: definitions.hashOf(plan),
    input: codec.encode(id, 'input', storable(input)),
    attributes: codec.encode(id, 'attributes', { attributes: storable(attributes) }),
    createdAt: startTime,
    status: conclusion.result.status,
    endedAt: interpreter.settings.clock.now(),
    summary: codec.encode(id, 'summary', summarizeEnd(conclusion)),
  };
  const records = toRecords(conclusion, storable);
  const journal = records.map((record, index) => codec.encodeRecord(id, index + 1, record));
  await definitions.save([plan]);
  if (await store.archive(run, journal)) return;
  throw runError('RUN_CONFLICT', id, 'was executed but not stored, because its id is taken');
}

export function restoreArchived(
  { id, plan, input, records }: RunHistory,
  status: FlowStatus,
): RunResult & { readonly mask: Mask | undefined } {
  const mask = plan.createMask?.();
  const versions = new Map<number | undefined, ContextVersion>();
  mask?.collectSecrets(input);
  for (const [index, record] of records.entries()) {
    if (record.kind !== 'context') continue;
    mask?.collectSecrets(record.changes);
    versions.set(index + 1, new ContextVersion(record.changes, versions.get(record.previous)));
  }
  const attempts = records.filter(isEffectRecord).map(({ outcome, before }) => {
    for (const part of [outcome!.evaluatedInput, outcome!.rawOutput]) mask?.collectSecrets(part);
    if (mask) outcome!.error &&= mask.redact(outcome!.error);
    return { outcome: outcome!, entry: new StepTraceEntry(outcome!, versions.get(before)!, mask) };
  });
  const compensationErrors = attempts
    .filter(({ outcome }) => outcome.decision === 'fail')
    .map(({ entry: { stepName, path, error } }) => ({ stepName, path, error: error! }));

  const end = records.findLast((record) => record.kind === 'result');
  const { context = EMPTY, output = EMPTY, error, failedAt: path } = end ?? {};
  const trace = new StepTrace(attempts.map(({ entry }) => entry));
  const flowName = plan.root.definition.name;
  const fields = { runId: id, flowName, status, context, output, trace, compensationErrors };
  const last = trace.entries.findLast((entry) => entry.path === path && !entry.compensation);
  const step = last && {
    stepName: last.stepName,
    path: last.path,
    attempt: last.attempt,
    module: null,
    operation: null,
  };
  const failure = error && { error: mask?.redact(error) ?? error, step, effects: [] };
  return { result: new FrozenFlowResult(fields, input, mask), failure, undone: true, mask };
}
