import type { Fields } from '../database/dialect.js';
import * as sql from '../runs/clauses.js';
import { FIELDS, unindexed } from '../runs/clauses.js';
import type { RunStatements } from '../runs/writes.js';
import { SQLITE } from './dialect.js';

// The statements of one write run in order in one transaction. `cross join` fixes the join order.
const withRows = (fields: Fields, ...statements: string[]) =>
  statements.map((statement) => `with w as materialized (${SQLITE.rows(fields)}) ${statement}`);

const WITH_RUN = 'w cross join bareflow_runs r on r.id = w.key';
const updateRuns = (set: string, where: string) =>
  `update bareflow_runs as r set ${set} from w
   where r.id in (select key from w) and r.id = w.key and ${unindexed(where)}`;
const update = ({ fields, set, where, returning }: sql.RunUpdate) =>
  withRows(fields, `${updateRuns(set, where)} returning id as key, ${returning}`);

// An append may be repeated, so records that exist already pass if their bodies are the same.
const APPENDABLE = `${unindexed(sql.MAY_APPEND)} and not exists (
  select 1 from json_each(w.bodies) b
  cross join bareflow_journal j on j.run_id = w.run and j.seq = w.seq + b.key
  where j.body <> b.value)`;
const SIGNAL_IS_NEW = `r.status not in ${sql.ENDED} and ${sql.IS_VALIDATED} and not exists (
  select 1 from bareflow_signals s where s.run_id = r.id and s.signal_id = w."signalId")`;
const EXPIRED = `select id from bareflow_runs where ended_at < (select "before" from w)
  order by ended_at, rowid limit (select max_runs from w)`;

export function sqliteRunStatements(): RunStatements {
  const updates = sql.runUpdates(SQLITE);
  const create = withRows(FIELDS.create, sql.insertRuns(SQLITE));
  return {
    create,
    createWithin: create,
    archive: withRows(
      FIELDS.archive,
      `insert into bareflow_journal (run_id, seq, body)
       select w.key, b.key + 1, b.value from w cross join json_each(w.bodies) b
       where not exists (select 1 from bareflow_runs r where r.id = w.key)`,
      sql.insertArchived(),
    ),
    claim: update(updates.claim),
    renew: update(updates.renew),
    setIsolatedCrashes: update(updates.setIsolatedCrashes),
    release: update(updates.release),
    append: withRows(
      FIELDS.append,
      `insert into bareflow_journal (run_id, seq, body)
       select w.run, w.seq + b.key, b.value
       from w cross join bareflow_runs r on r.id = w.run cross join json_each(w.bodies) b
       where ${APPENDABLE} on conflict do nothing`,
      `select w.key from w cross join bareflow_runs r on r.id = w.run where ${APPENDABLE}`,
    ),
    signal: withRows(
      FIELDS.signal,
      `select w.key, r.id, r.status, r.epoch, r.definition_hash, ${sql.IS_VALIDATED} as validated,
         (${SIGNAL_IS_NEW}) as kept from ${WITH_RUN}`,
      `insert into bareflow_signals (run_id, seq, signal_id, sent_at, body)
       select r.id, r.nudges + 1, w."signalId", w.now, w.body from ${WITH_RUN} where ${SIGNAL_IS_NEW}`,
      updateRuns(
        sql.SIGNAL,
        'exists (select 1 from bareflow_signals s where s.run_id = r.id and s.seq > r.nudges)',
      ),
    ),
    cancel: withRows(
      FIELDS.cancel,
      `select w.key, r.id, r.status, r.epoch from ${WITH_RUN}`,
      updateRuns(sql.CANCEL, `r.status not in ${sql.ENDED}`),
    ),
    reopen: withRows(
      FIELDS.reopen,
      `insert into bareflow_journal (run_id, seq, body)
       select w.key, w.seq, w.body from ${WITH_RUN} where ${unindexed(sql.MAY_REOPEN)}`,
      `${updateRuns(sql.REOPEN, sql.MAY_REOPEN)} returning id as key`,
    ),
    unpark: withRows(
      FIELDS.unpark,
      `update bareflow_runs as r indexed by bareflow_runs_needy set ${sql.QUEUE}
       from (select now from w limit 1) as w
       where r.status = 'parked' and r.needs is not null and r.needs in (select capability from w)
       returning 1 as count`,
    ),
    prune: withRows(
      FIELDS.prune,
      `delete from bareflow_journal where run_id in (${EXPIRED})`,
      `delete from bareflow_signals where run_id in (${EXPIRED})`,
      `delete from bareflow_runs where id in (${EXPIRED}) returning 1 as count`,
    ),
  };
}
