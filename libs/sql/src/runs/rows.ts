import type { RunStatus } from '../../../durable/src/index.js';
import type { Lease, RunHeader, StoredRun } from '../../../durable/src/internal.js';
import type { Row } from '../database/connection.js';

export const HEADER_COLUMNS = [
  'id',
  'flow_name',
  'status',
  'attributes',
  'summary',
  'created_at',
  'started_at',
  'updated_at',
  'ended_at',
  'cancel_requested',
  'archived',
] as const;

export const RUN_COLUMNS = [
  ...HEADER_COLUMNS,
  'definition_hash',
  'input',
  'epoch',
  'nudges',
  'cut_off',
  'crashes',
  'strikes',
] as const;

export interface RunTables {
  bareflow_runs: Record<(typeof RUN_COLUMNS)[number] | 'due_at' | 'lease_until', unknown>;
  bareflow_journal: Record<'run_id' | 'seq' | 'body', unknown>;
  bareflow_signals: Record<'run_id' | 'seq' | 'signal_id' | 'sent_at' | 'body', unknown>;
  bareflow_definitions: Record<'id' | 'hash' | 'body', unknown>;
}

// The app's driver settings decide whether a number arrives as a number, a bigint or a string.
const timeOrNull = (value: unknown) => (value === null ? null : Number(value));

export const toLease = (row: Row): Lease => ({ id: row.id as string, epoch: Number(row.epoch) });

export const toHeader = (row: Row): RunHeader => ({
  id: row.id as string,
  flowName: row.flow_name as string,
  status: row.status as RunStatus,
  attributes: row.attributes as string,
  summary: row.summary as string | null,
  createdAt: Number(row.created_at),
  startedAt: timeOrNull(row.started_at),
  updatedAt: Number(row.updated_at),
  endedAt: timeOrNull(row.ended_at),
  cancelRequested: Boolean(row.cancel_requested),
  archived: Boolean(row.archived),
});

/**
 * Three columns are not named like their fields: `nudges` is `wakeUps`, `cut_off` is `inDoubt`, and
 * `strikes` is `isolatedCrashes`. `takeover_seq`, which is not read, is the length that the journal
 * had when an expired lease was last taken over.
 */
export const toRun = (row: Row): StoredRun => ({
  ...toHeader(row),
  definitionHash: row.definition_hash as string,
  input: row.input as string,
  epoch: Number(row.epoch),
  wakeUps: Number(row.nudges),
  inDoubt: Boolean(row.cut_off),
  crashes: Number(row.crashes),
  isolatedCrashes: Number(row.strikes),
});
