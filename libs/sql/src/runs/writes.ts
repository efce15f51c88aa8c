import type { Dialect } from '../database/dialect.js';
import type { Write } from '../database/group-commit.js';

/** What each write does, for the message "could not ...". */
const ACTIONS = {
  create: 'store a new run',
  createWithin: 'store a new run',
  archive: 'store an executed run',
  claim: 'claim a run',
  renew: 'renew leases',
  setIsolatedCrashes: 'count a crash of an isolated run',
  append: 'add to a journal',
  release: 'release a run',
  signal: 'store a signal',
  cancel: 'store a request to cancel',
  reopen: 'reopen a run',
  unpark: 'queue parked runs',
  prune: 'delete ended runs',
};

/** The SQL of the writes that each dialect spells in its own way. */
export type RunStatements = Record<keyof typeof ACTIONS, string[]>;
export type RunWrites = Record<keyof RunStatements | 'saveDefinitions' | 'findTaken', Write>;

export function runWrites(dialect: Dialect, statements: RunStatements): RunWrites {
  const ofDialect = Object.entries(ACTIONS).map(([name, action]) => [
    name,
    {
      name,
      action,
      statements: statements[name as keyof RunStatements],
      pipelined: name === 'append' && !dialect.singleWriter,
    },
  ]);
  return {
    ...(Object.fromEntries(ofDialect) as Record<keyof RunStatements, Write>),
    saveDefinitions: {
      name: 'saveDefinitions',
      action: 'store definitions',
      statements: [
        `with w as (${dialect.rows({ hash: 'text', body: 'text' })})
         insert into bareflow_definitions (hash, body) select w.hash, w.body from w
         where not exists (select 1 from bareflow_definitions d where d.hash = w.hash)
         returning hash`,
      ],
    },
    findTaken: {
      name: 'findTaken',
      action: 'read a run',
      statements: [
        `with w as (${dialect.rows({ key: 'text' })})
         select flow_name, input from bareflow_runs where id = (select key from w)`,
      ],
    },
  };
}
