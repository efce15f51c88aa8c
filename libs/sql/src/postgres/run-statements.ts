import type { Fields } from '../database/dialect.js';
import * as sql from '../runs/clauses.js';
import { FIELDS, unindexed } from '../runs/clauses.js';
import type { RunStatements } from '../runs/writes.js';
import { POSTGRES } from './dialect.js';

const withRows = (fields: Fields, rest: string) => [`with w as (${POSTGRES.rows(fields)}) ${rest}`];

/**
 * The rows of `w` whose run meets `where`, each with `columns` of the run as it is once locked.
 * Every statement locks in the order of ids, so no two can deadlock.
 */
const locked = (where: string, { lock = 'no key update', id = 'key', columns = '' } = {}) => `
  locked as materialized (
    select * from (select * from w order by w.${id} collate "C") w
    cross join lateral (
      select ${columns} from bareflow_runs r where r.id = w.${id} and ${unindexed(where)} for ${lock}
    ) run
  )`;
const updateRuns = (set: string) =>
  `update bareflow_runs r set ${set} from locked w where r.id = w.key`;
const update = ({ fields, set, where, returning }: sql.RunUpdate, lock?: string) =>
  withRows(
    fields,
    `, ${locked(where, { lock })} ${updateRuns(set)} returning id as key, ${returning}`,
  );

const BODIES = 'json_array_elements_text(w.bodies) with ordinality as b(body, ordinal)';
const STATE = { columns: 'r.id, r.status, r.epoch, r.nudges' };
// An id that an open transaction has taken makes an insert wait, and its whole batch with it. This
// condition is always true, and limits that wait without a second statement.
const SHORT_LOCK_TIMEOUT = `(select set_config('lock_timeout', '50ms', true)) is not null`;

export function postgresRunStatements(): RunStatements {
  const updates = sql.runUpdates(POSTGRES);
  return {
    create: withRows(FIELDS.create, sql.insertRuns(POSTGRES, SHORT_LOCK_TIMEOUT)),
    createWithin: withRows(FIELDS.create, sql.insertRuns(POSTGRES)),
    archive: withRows(
      FIELDS.archive,
      `, added as (${sql.insertArchived(SHORT_LOCK_TIMEOUT)}),
       records as (
         insert into bareflow_journal (run_id, seq, body)
         select w.key, b.ordinal, b.body from w join added using (key), ${BODIES}
       )
       select key from added`,
    ),
    claim: update(updates.claim, 'no key update skip locked'),
    renew: update(updates.renew),
    setIsolatedCrashes: update(updates.setIsolatedCrashes),
    release: update(updates.release),
    // An append may be repeated, so records that exist already pass if their bodies are the same.
    append: withRows(
      FIELDS.append,
      `, ${locked(sql.MAY_APPEND, { lock: 'share', id: 'run' })},
       consistent as (
         select * from locked w where not exists (
           select from bareflow_journal j
           where j.run_id = w.run and j.seq >= w.seq and j.body <> w.bodies ->> (j.seq - w.seq)
           offset 0 -- keeps this an index probe for each append, never a join with the whole table
         )
       ),
       records as (
         insert into bareflow_journal (run_id, seq, body)
         select w.run, w.seq + b.ordinal - 1, b.body from consistent w, ${BODIES}
         on conflict do nothing
       )
       select key from consistent`,
    ),
    signal: withRows(
      FIELDS.signal,
      `, ${locked('true', { columns: `${STATE.columns}, r.definition_hash, ${sql.IS_VALIDATED} as validated` })},
       kept as (
         insert into bareflow_signals (run_id, seq, signal_id, sent_at, body)
         select id, nudges + 1, "signalId", now, body from locked
         where status not in ${sql.ENDED} and validated
         on conflict (run_id, signal_id) do nothing returning run_id
       ),
       woken as (${updateRuns(sql.SIGNAL)} and w.key in (select run_id from kept))
       select key, id, status, epoch, definition_hash, validated,
         id in (select run_id from kept) as kept from locked`,
    ),
    cancel: withRows(
      FIELDS.cancel,
      `, ${locked('true', STATE)},
       woken as (${updateRuns(sql.CANCEL)} and w.status not in ${sql.ENDED})
       select key, id, status, epoch from locked`,
    ),
    reopen: withRows(
      FIELDS.reopen,
      `, ${locked(sql.MAY_REOPEN)},
       records as (insert into bareflow_journal (run_id, seq, body) select key, seq, body from locked)
       ${updateRuns(sql.REOPEN)} returning id as key`,
    ),
    unpark: withRows(
      FIELDS.unpark,
      `, locked as materialized (
         select r.id as key, (select now from w limit 1) as now from bareflow_runs r
         where r.status = 'parked' and r.needs = any (array(select capability from w))
         order by r.id for no key update
       ),
       queued as (${updateRuns(sql.QUEUE)} returning 1)
       select count(*) as count from queued`,
    ),
    prune: withRows(
      FIELDS.prune,
      `, expired as materialized (
         select array(
           select id from bareflow_runs where ended_at < (select before from w)
           order by ended_at limit (select max_runs from w) for update skip locked
         ) as ids
       ),
       journal as (delete from bareflow_journal where run_id = any ((select ids from expired)::text[])),
       signals as (delete from bareflow_signals where run_id = any ((select ids from expired)::text[])),
       runs as (delete from bareflow_runs where id = any ((select ids from expired)::text[]))
       select cardinality(ids) as count from expired`,
    ),
  };
}
