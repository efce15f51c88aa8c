import type { Dialect } from '../database/dialect.js';
import type { Write } from '../database/group-commit.js';
import { postgresStatements } from './postgres-statements.js';
import { sqliteStatements } from './sqlite-statements.js';

const ACTIONS = {
  create: 'store a new run',
  createWithin: 'store a new run',
  archive: 'store an executed run',
  claim: 'claim a run',
  renew: 'renew leases',
  setStrikes: 'count a strike',
  append: 'add to a journal',
  release: 'release a run',
  signal: 'store a signal',
  cancel: 'store a request to cancel',
  reopen: 'reopen a run',
  unpark: 'queue parked runs',
  prune: 'delete ended runs',
};

export type Statements = Record<keyof typeof ACTIONS, string[]>;
export type RunWrites = Record<keyof Statements | 'saveDefinitions' | 'findTaken', Write>;

export function runWrites(dialect: Dialect): RunWrites {
  const statements = dialect.name === 'sqlite' ? sqliteStatements() : postgresStatements();
  const own = Object.entries(ACTIONS).map(([name, action]) => [
    name,
    {
      name,
      action,
      statements: statements[name as keyof Statements],
      overlaps: name === 'append' && !dialect.oneWriter,
    },
  ]);
  return {
    ...(Object.fromEntries(own) as Record<keyof Statements, Write>),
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
