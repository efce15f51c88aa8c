import { SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from 'kysely';
import type { Dialect } from '../database/dialect.js';
import { isRowError, isUniqueViolation } from './result-codes.js';

export const SQLITE: Dialect = {
  singleWriter: true,
  columnTypes: {
    key: 'text',
    time: 'integer',
    serial: 'integer',
    serialKey: 'integer primary key autoincrement',
  },
  clock: `round((julianday('now') - 2440587.5) * 86400000)`,
  sizeOf: (column) => `length(${column})`,
  rows(fields) {
    const columns = Object.keys(fields).map((name) => `value ->> '$.${name}' as "${name}"`);
    return `select ${columns.join(', ')} from json_each(?)`;
  },
  jsonEntries: (column) => `json_each(${column})`,
  sumJsonValues: (column) => `total(${column})`,
  // SQLite locks the whole database rather than rows, and the connection waits for that lock.
  isLockConflict: () => false,
  isUniqueViolation,
  isRowError,
  kysely: {
    createAdapter: () => new SqliteAdapter(),
    createIntrospector: (db) => new SqliteIntrospector(db),
    createQueryCompiler: () => new SqliteQueryCompiler(),
  },
};
