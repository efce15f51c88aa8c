import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../core/src/internal.js';
import type { Batch, Connection, Row } from '../database/connection.js';
import { codeOf } from '../database/errors.js';
import { READ_VERSION, VERSION_TABLE } from '../database/migrations.js';

interface Statement {
  readonly reader: boolean;
  all(params: readonly unknown[]): Row[];
  run(params: readonly unknown[]): unknown;
}

/** A `Database` of libsql or better-sqlite3. */
export interface SqliteDatabase {
  readonly open: boolean;
  readonly inTransaction: boolean;
  prepare(sql: string): unknown;
  exec(sql: string): unknown;
  close(): unknown;
}

// SQLite's own wait blocks the event loop, and the lock's holder may need that loop to commit.
const BLOCKING_WAIT_MILLIS = 20;
const TOTAL_WAIT_MILLIS = 10_000;

const isBusy = (error: unknown) =>
  codeOf(error).startsWith('SQLITE_BUSY') || messageOf(error).includes('database is locked');

/** Each transaction is synchronous, so the app's own statements cannot land inside one. */
export class SqliteConnection implements Connection {
  readonly #prepared = new Map<string, Statement>();
  #configured = false;

  constructor(
    private readonly database: SqliteDatabase,
    /** The store opened it, rather than the app, and so closes it. */
    private readonly owned: boolean,
  ) {}

  read(sql: string, params: readonly unknown[]): Promise<Row[]> {
    return this.#whenUnlocked(() => this.#run(sql, params));
  }

  commit(batches: readonly Batch[]): Promise<Row[][]> {
    return this.#transaction(() =>
      batches.map(({ statements, json }) => statements.flatMap((sql) => this.#run(sql, [json]))),
    );
  }

  async hasTable(name: string): Promise<boolean> {
    return (await this.read('select 1 from sqlite_master where name = ?', [name])).length > 0;
  }

  configure(): Promise<void> {
    return this.#whenUnlocked(() => {
      if (Number(this.#run('pragma busy_timeout', [])[0]?.timeout) === 0) {
        this.database.exec(`pragma busy_timeout = ${BLOCKING_WAIT_MILLIS}`);
      }
      this.database.exec('pragma journal_mode = wal');
      this.database.exec('pragma synchronous = full');
      // macOS flushes the drive's cache only when asked in this way.
      this.database.exec('pragma fullfsync = on');
      this.#configured = true;
    });
  }

  upgrade(version: number, statements: readonly string[]): Promise<void> {
    return this.#transaction(() => {
      this.database.exec(VERSION_TABLE);
      if (Number(this.#run(READ_VERSION, [])[0]?.version) >= version) return;
      for (const sql of statements) this.database.exec(sql);
      this.database.exec(`insert into bareflow_schema values (${version})`);
    });
  }

  async close(): Promise<void> {
    this.#prepared.clear();
    if (!this.owned) return;
    try {
      // libsql would checkpoint only once its statements are garbage-collected.
      if (this.#configured) this.database.exec('pragma wal_checkpoint(truncate)');
    } catch {
      // The log still holds everything, and the next connection reads it.
    }
    this.database.close();
  }

  #run(sql: string, params: readonly unknown[]): Row[] {
    let statement = this.#prepared.get(sql);
    if (!statement) this.#prepared.set(sql, (statement = this.database.prepare(sql) as Statement));
    if (statement.reader) return statement.all(params);
    statement.run(params);
    return [];
  }

  #transaction<T>(work: () => T): Promise<T> {
    return this.#whenUnlocked(() => {
      this.database.exec('begin immediate');
      try {
        const result = work();
        this.database.exec('commit');
        return result;
      } catch (error) {
        // After some errors, a full disk among them, SQLite has rolled back already.
        if (this.database.inTransaction) this.database.exec('rollback');
        throw error;
      }
    });
  }

  /** Waits out other writers, and any transaction that the app has open on this connection. */
  async #whenUnlocked<T>(work: () => T): Promise<T> {
    const deadline = performance.now() + TOTAL_WAIT_MILLIS;
    for (;;) {
      // libsql aborts the process if a closed database is asked about its transaction.
      if (!this.database.open) throw new Error('the database has been closed');
      const timedOut = performance.now() > deadline;
      try {
        if (!this.database.inTransaction) return work();
      } catch (error) {
        if (timedOut || !isBusy(error)) throw error;
      }
      if (timedOut) throw new Error('the app has kept a transaction open on the same connection');
      await sleep(1 + Math.random() * 10);
    }
  }
}
