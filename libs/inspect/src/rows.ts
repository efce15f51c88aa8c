import type { Decision, Outcome, Plan } from '../../core/src/internal.js';
import type { DataRecord, StepTraceEntry } from '../../core/src/index.js';
import { isLeaf } from '../../core/src/internal.js';
import { effectKey, isEffectRecord } from '../../durable/src/internal.js';
import type { ReadRecord } from './journal-reader.js';
import { stepOf } from './paths.js';
import type { RunSecrets } from './run-secrets.js';
import type { AttemptItem, MarkItem, ShownError, TraceItem } from './shapes.js';
import type { TracePage, TraceQuery } from './shapes.js';
import { definitionAt } from './steps.js';

/** A journal record that the trace shows. */
export interface Row {
  readonly seq: number;
  readonly size: number;
  readonly kind: TraceItem['kind'];
  readonly at: number;
  readonly path?: string;
  readonly step: string;
  readonly outcome?: Outcome;
  /** Knows the context before the attempt, if the run could be walked that far. */
  entry?: StepTraceEntry;
}

export function toRows(records: readonly ReadRecord[]): Row[] {
  return records.flatMap(({ seq, size, record }) => {
    if (record.kind === 'context' || record.kind === 'result') return [];
    const { path, outcome } = isEffectRecord(record)
      ? record
      : { path: undefined, outcome: undefined };
    return { seq, size, kind: record.kind, at: record.at, path, step: stepOf(path ?? ''), outcome };
  });
}

/** An archived run stores neither the kind of an attempt nor what followed it. */
export function toArchivedRows(plan: Plan, records: readonly ReadRecord[]): Row[] {
  const slots = new Set(records.map(({ record }) => isEffectRecord(record) && effectKey(record)));
  const end = records.at(-1)?.record;
  const failedAt = end?.kind === 'result' ? end.failedAt : undefined;
  const decide = ({ error, decision, compensation, path, attempt }: Outcome): Decision => {
    if (!error || decision === 'fail') return decision;
    const next = { kind: compensation ? 'undo' : 'call', path, attempt: attempt + 1 } as const;
    if (slots.has(effectKey(next))) return 'retry';
    if (path === failedAt) return 'fail';
    if (['CANCELLED', 'INTERRUPTED', 'FLOW_TIMEOUT'].includes(error.code ?? ''))
      return 'interrupted';
    const step = definitionAt(plan, stepOf(path));
    const { action } = step?.onError ?? plan.root.definition.onError ?? {};
    return action === 'CONTINUE' ? 'proceed' : 'fail';
  };
  return toRows(records).map((row) => {
    const outcome = { ...row.outcome!, decision: decide(row.outcome!) };
    const step = definitionAt(plan, row.step);
    if (outcome.skipped || (step && !isLeaf(step))) return { ...row, outcome, kind: 'note' };
    return { ...row, outcome, kind: step && !('module' in step) ? 'wait' : row.kind };
  });
}

/** What an attempt has in common in a page of the trace and in an export. */
export function showAttempt(facts: Outcome | StepTraceEntry, secrets: RunSecrets) {
  const { stepName, path, attempt, startTime, endTime, skipped } = facts;
  return {
    stepName,
    path,
    attempt,
    startTime,
    endTime,
    skipped,
    evaluatedInput: secrets.show<DataRecord | null>(facts.evaluatedInput),
    rawOutput: secrets.show<DataRecord | null>(facts.rawOutput),
    mappedOutput: secrets.show<DataRecord | null>(facts.mappedOutput),
    error: secrets.show<ShownError | null>(facts.error),
  };
}

function overwrittenBy({ outcome, entry }: Row): DataRecord {
  const keys = Object.keys(outcome?.mappedOutput ?? {});
  if (!entry || keys.length === 0) return {};
  const before = entry.beforeContext;
  return Object.fromEntries(
    keys.filter((key) => Object.hasOwn(before, key)).map((key) => [key, before[key]]),
  );
}

function showRow(row: Row, secrets: RunSecrets): TraceItem {
  const { seq, kind, at, path, outcome } = row;
  if (!outcome) return { seq, type: 'mark', kind: kind as MarkItem['kind'], at, path };
  return {
    seq,
    type: 'attempt',
    kind: kind as AttemptItem['kind'],
    ...showAttempt(outcome, secrets),
    overwritten: secrets.show(overwrittenBy(row)),
    decision: outcome.decision,
  };
}

/** A page of large values ends early, but always has one item. */
const MAX_CHARACTERS_ON_A_PAGE = 2_000_000;

export function pageOf(
  rows: readonly Row[],
  { after, limit, step, failed }: TraceQuery,
  secrets: RunSecrets,
): Omit<TracePage, 'lastSeq'> {
  const isInside = (path = '') =>
    step === undefined || path === step || path.startsWith(`${step}/`);
  const matching =
    step === undefined && !failed
      ? rows
      : rows.filter(
          (row) => (!failed || row.outcome?.error) && (isInside(row.step) || isInside(row.path)),
        );
  const items: TraceItem[] = [];
  let size = 0;
  // Sought from the end, where a stream asks. No row's index is as high as its seq.
  let index = Math.min(after, matching.length);
  while (index > 0 && matching[index - 1]!.seq > after) index--;
  for (; index < matching.length; index++) {
    const row = matching[index]!;
    if (items.length === limit || size > MAX_CHARACTERS_ON_A_PAGE) {
      return { items, total: matching.length, next: items.at(-1)!.seq };
    }
    items.push(showRow(row, secrets));
    size += row.size;
  }
  return { items, total: matching.length, next: null };
}
