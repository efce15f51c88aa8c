import type { Row } from '../database/connection.js';

/** A `Database` of libsql or better-sqlite3. */
export interface SqliteDatabase {
  readonly open: boolean;
  readonly inTransaction: boolean;
  prepare(sql: string): unknown;
  exec(sql: string): unknown;
  close(): unknown;
}

/** A `DatabaseSync` of `node:sqlite`, from Node 22.16 on. */
export interface NodeSqliteDatabase {
  readonly isOpen: boolean;
  readonly isTransaction: boolean;
  prepare(sql: string): unknown;
  exec(sql: string): unknown;
  close(): unknown;
}

/** One SQLite connection, whichever package made it. */
export interface Driver {
  isOpen(): boolean;
  inTransaction(): boolean;
  exec(sql: string): void;
  /** Prepares each statement once. */
  query(sql: string, params?: readonly unknown[]): Row[];
}

type Query = (params: readonly unknown[]) => Row[];

interface Statement {
  readonly reader: boolean;
  all(params: readonly unknown[]): Row[];
  run(params: readonly unknown[]): unknown;
}

interface NodeStatement {
  setReadBigInts(enabled: boolean): void;
  all(...params: unknown[]): Row[];
}

function prepare(database: SqliteDatabase, sql: string): Query {
  const statement = database.prepare(sql) as Statement;
  if (statement.reader) return (params) => statement.all(params);
  return (params) => {
    statement.run(params);
    return [];
  };
}

function prepareOnNode(database: NodeSqliteDatabase, sql: string): Query {
  const statement = database.prepare(sql) as NodeStatement;
  // Otherwise a time beyond 2^53, which a very long sleep can give, would fail every read of it.
  statement.setReadBigInts(true);
  return (params) => statement.all(...params);
}

const isNodeSqlite = (database: object): database is NodeSqliteDatabase =>
  typeof (database as Partial<NodeSqliteDatabase>).isOpen === 'boolean';

export function isSupported(database: SqliteDatabase | NodeSqliteDatabase): boolean {
  if (typeof database?.prepare !== 'function') return false;
  // `in`, because the getter throws on a database that is not open yet.
  return isNodeSqlite(database) ? 'isTransaction' in database : typeof database.open === 'boolean';
}

export function driverOf(database: SqliteDatabase | NodeSqliteDatabase): Driver {
  const onNode = isNodeSqlite(database);
  const queries = new Map<string, Query>();
  return {
    isOpen: () => (onNode ? database.isOpen : database.open),
    inTransaction: () => (onNode ? database.isTransaction : database.inTransaction),
    exec: (sql) => void database.exec(sql),
    query(sql, params = []) {
      let query = queries.get(sql);
      if (!query) {
        query = onNode ? prepareOnNode(database, sql) : prepare(database, sql);
        queries.set(sql, query);
      }
      return query(params);
    },
  };
}

/** The database's path as SQLite has resolved it. Empty for one in memory. */
export const fileOf = (driver: Driver): string =>
  driver.query('pragma database_list')[0]!.file as string;
