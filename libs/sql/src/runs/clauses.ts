// SQL that all dialects share. `w` is a row of the write's parameter and `r` is its run. A field
// of `w` must not share its name with a column that an update returns, or the name is ambiguous.
// `rows.ts` explains the columns whose names differ from the fields of a `StoredRun`.
import { DECLARES_SIGNALS } from '../../../durable/src/internal.js';
import type { Dialect, Fields } from '../database/dialect.js';
import { RUN_COLUMNS } from './rows.js';

/** Changes the run whose id is `w.key`, if it meets `where`. */
export interface RunUpdate {
  readonly fields: Fields;
  readonly where: string;
  readonly set: string;
  readonly returning: string;
}

export const ENDED = `('completed', 'failed', 'cancelled')`;
const HOLDS_LEASE = `r.status = 'running' and r.epoch = w.lease_epoch`;
export const MAY_APPEND = `${HOLDS_LEASE} and (w.cancel_seen or not r.cancel_requested)`;
export const MAY_REOPEN = `(r.status = 'parked' or r.status in ${ENDED}) and r.epoch = w.lease_epoch`;
/** A signal needs no validation, or has had it. */
export const IS_VALIDATED = `(r.definition_hash not like '${DECLARES_SIGNALS}%' or r.definition_hash = w."validatedFor")`;

const NEW_RUN: Fields = {
  key: 'text',
  flowName: 'text',
  definitionHash: 'text',
  input: 'text',
  attributes: 'text',
  createdAt: 'float8',
};

export const FIELDS = {
  create: { ...NEW_RUN, millis: 'float8' },
  archive: { ...NEW_RUN, status: 'text', endedAt: 'float8', summary: 'text', bodies: 'json' },
  append: {
    key: 'text',
    run: 'text',
    lease_epoch: 'integer',
    seq: 'integer',
    cancel_seen: 'boolean',
    bodies: 'json',
  },
  signal: { key: 'text', signalId: 'text', body: 'text', now: 'float8', validatedFor: 'text' },
  cancel: { key: 'text', now: 'float8' },
  reopen: { key: 'text', lease_epoch: 'integer', seq: 'integer', body: 'text', now: 'float8' },
  unpark: { capability: 'text', now: 'float8' },
  prune: { before: 'float8', max_runs: 'integer' },
} satisfies Record<string, Fields>;

const NEW_COLUMNS = 'id, flow_name, definition_hash, input, attributes, created_at';
const NEW_VALUES = 'w.key, w."flowName", w."definitionHash", w.input, w.attributes, w."createdAt"';
const UNLESS_TAKEN = 'on conflict (id) do nothing returning id as key';

// Rows are inserted in the order of their ids, so that two batches cannot deadlock. With `millis`,
// a run is claimed as it is created.
export const insertRuns = ({ clock }: Dialect, where = 'true') => `
  insert into bareflow_runs (${NEW_COLUMNS}, updated_at, status, epoch, started_at, due_at, lease_until)
  select ${NEW_VALUES}, w."createdAt",
    case when w.millis is null then 'queued' else 'running' end,
    case when w.millis is null then 0 else 1 end,
    case when w.millis is not null then w."createdAt" end,
    case when w.millis is null then w."createdAt" end,
    ${clock} + w.millis
  from w where ${where} order by w.key ${UNLESS_TAKEN}`;

export const insertArchived = (where = 'true') => `
  insert into bareflow_runs (${NEW_COLUMNS}, started_at, updated_at, ended_at, status, summary, archived)
  select ${NEW_VALUES}, w."createdAt", w."endedAt", w."endedAt", w.status, w.summary, true
  from w where ${where} order by w.key ${UNLESS_TAKEN}`;

/** Counts a wake-up, and queues a run that has one of these statuses. */
function wakeUp(statuses: string): string {
  const wakes = `r.status in (${statuses})`;
  return `nudges = r.nudges + 1, updated_at = w.now,
    status = case when ${wakes} then 'queued' else r.status end,
    due_at = case when ${wakes} then w.now else r.due_at end,
    needs = case when ${wakes} then null else r.needs end`;
}
export const SIGNAL = wakeUp(`'waiting'`);
export const CANCEL = `cancel_requested = true, ${wakeUp(`'waiting', 'parked'`)}`;
export const QUEUE = `status = 'queued', due_at = w.now, updated_at = w.now, needs = null`;
export const REOPEN = `${QUEUE}, epoch = r.epoch + 1, ended_at = null`;

// PostgreSQL commits only after it has sent the rows, so a large answer to a frozen process would
// keep them locked. A claim leaves large values to a read of their own.
const LARGE_COLUMNS = ['input', 'attributes', 'summary'];
const IS_SMALL = `length(input) + length(attributes) + coalesce(length(summary), 0) <= 512`;
const CLAIM_COLUMNS = RUN_COLUMNS.map((column) =>
  LARGE_COLUMNS.includes(column) ? `case when ${IS_SMALL} then ${column} end as ${column}` : column,
).join(', ');

export function runUpdates({ clock }: Dialect) {
  // A claim finds a run still `running` only when its lease has run out.
  const takeover = `r.status = 'running'`;
  const lastSeq = '(select coalesce(max(j.seq), 0) from bareflow_journal j where j.run_id = r.id)';
  const progressed = `${takeover} and ${lastSeq} > r.takeover_seq`;
  const missedWakeUp = `w.new_status in ('waiting', 'parked') and r.nudges > w.wake_ups_seen`;
  return {
    claim: {
      fields: { key: 'text', now: 'float8', millis: 'float8' },
      where: `r.due_at <= w.now or r.lease_until <= ${clock}`,
      set: `status = 'running', epoch = r.epoch + 1, due_at = null, needs = null,
        lease_until = ${clock} + w.millis,
        started_at = coalesce(r.started_at, w.now), updated_at = w.now,
        cut_off = (r.cut_off or ${takeover}),
        crashes = case when ${progressed} then 1 when ${takeover} then r.crashes + 1 else r.crashes end,
        strikes = case when ${progressed} then 0 else r.strikes end,
        takeover_seq = case when ${takeover} then ${lastSeq} else r.takeover_seq end`,
      returning: CLAIM_COLUMNS,
    },
    renew: {
      fields: { key: 'text', lease_epoch: 'integer', millis: 'float8' },
      where: HOLDS_LEASE,
      set: `lease_until = ${clock} + w.millis`,
      returning: 'id, epoch, nudges, cancel_requested',
    },
    setIsolatedCrashes: {
      fields: { key: 'text', lease_epoch: 'integer', count: 'integer' },
      where: HOLDS_LEASE,
      set: 'strikes = w.count',
      returning: 'id',
    },
    release: {
      fields: {
        key: 'text',
        lease_epoch: 'integer',
        new_status: 'text',
        now: 'float8',
        new_due_at: 'float8',
        wake_ups_seen: 'integer',
        in_doubt: 'boolean',
        new_summary: 'text',
        new_needs: 'text',
      },
      where: HOLDS_LEASE,
      set: `status = case when ${missedWakeUp} then 'queued' else w.new_status end,
        due_at = case when ${missedWakeUp} then w.now when w.new_status in ${ENDED} then null
          when w.new_status = 'queued' then coalesce(w.new_due_at, w.now) else w.new_due_at end,
        needs = case when w.new_status = 'parked' and not (${missedWakeUp}) then w.new_needs end,
        ended_at = case when w.new_status in ${ENDED} then w.now end,
        updated_at = w.now, lease_until = null, crashes = 0, strikes = 0,
        cut_off = w.in_doubt, summary = w.new_summary`,
      returning: 'status',
    },
  } satisfies Record<string, RunUpdate>;
}

/** Hides a condition from the planner, which then finds the run by its id and by nothing else. */
export const unindexed = (condition: string) => `coalesce(${condition}, false)`;
