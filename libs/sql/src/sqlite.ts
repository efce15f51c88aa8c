import { mkdir } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { FlowStore } from '../../durable/src/index.js';
import { flowStore } from './flow-store.js';
import { badOption, checkOptions } from './options.js';
import { SqliteConnection, type SqliteDatabase } from './sqlite/connection.js';
import { SQLITE } from './sqlite/dialect.js';
import { loadLibsql } from './sqlite/load-libsql.js';
import { sqliteRunStatements } from './sqlite/run-statements.js';

export type SqliteStoreOptions = (
  | { readonly file: string; readonly database?: undefined }
  | { readonly database: SqliteDatabase; readonly file?: undefined }
) & {
  /** `false` only checks the schema's version, and leaves the rest to `migrate()`. Default: true. */
  readonly migrate?: boolean;
};

/** Keeps runs in a SQLite file, or in the app's own libsql or better-sqlite3 database. */
export function sqliteStore(options: SqliteStoreOptions): FlowStore {
  checkOptions('sqliteStore', options, ['file', 'database']);
  const { file, database, migrate } = options;

  if (database !== undefined) {
    if (typeof database?.prepare !== 'function' || typeof database.open !== 'boolean') {
      throw badOption('sqliteStore', 'database', 'a libsql or better-sqlite3 Database', database);
    }
    const connect = async () => new SqliteConnection(database, false);
    const backend = { dialect: SQLITE, label: 'The SQLite store', connect };
    return flowStore(backend, sqliteRunStatements(), migrate);
  }

  if (typeof file !== 'string' || file === '')
    throw badOption('sqliteStore', 'file', 'a path', file);
  // An absolute path also keeps libsql from taking the name for the address of a server.
  const path = file === ':memory:' ? file : resolve(file);
  const connect = async () => {
    const Driver = await loadLibsql();
    await mkdir(dirname(path), { recursive: true });
    return new SqliteConnection(new Driver(path), true);
  };
  const backend = { dialect: SQLITE, label: `The SQLite store at ${path}`, connect };
  return flowStore(backend, sqliteRunStatements(), migrate);
}
