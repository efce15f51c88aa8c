import { createHash } from 'node:crypto';
import type { Batch, Connection, Row, Warn } from '../database/connection.js';
import { codeOf } from '../database/errors.js';
import { READ_VERSION, VERSION_TABLE } from '../database/migrations.js';
import { loadPg } from './load-pg.js';
import { chooseSchema, CREATOR, LOCATE_STORE, type StoreLocation } from './store-schema.js';

/** A `Pool` of pg. */
export interface PostgresPool {
  readonly totalCount: number;
  query(query: { text: string; values?: unknown[]; name?: string }): Promise<{ rows: unknown[] }>;
  end(): Promise<void>;
}

/** "bareflow" in ASCII. */
const MIGRATION_LOCK = 0x62617265666c6f77n;
/** The error codes for a prepared statement that is unknown, and for one that exists already. */
const PREPARED_ELSEWHERE = /^(26000|42P05)$/;

export async function createPool(connectionString: string): Promise<PostgresPool> {
  const { Pool } = await loadPg();
  const pool = new Pool({
    connectionString,
    fallback_application_name: 'bareflow',
    connectionTimeoutMillis: 5000,
    query_timeout: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    // Replace connections now and then, or a prepared statement would keep the plan that suited
    // a table when it was small.
    maxUses: 1000,
  });
  // The pool drops an idle connection that breaks, and the next query reports what is wrong.
  pool.on('error', () => {});
  return pool;
}

/** Sends only whole transactions, so a process that freezes holds no lock. */
export class PostgresConnection implements Connection {
  readonly #statementNames = new Map<string, string>();
  #prepares: boolean;
  #location: StoreLocation | undefined;

  constructor(
    private readonly pool: PostgresPool,
    /** The store made the pool, rather than the app, and so ends it. */
    private readonly owned: boolean,
    private readonly warn: Warn,
  ) {
    // The app's pool may keep a connection for ever, and with it a plan made for small tables.
    this.#prepares = owned;
  }

  async read(text: string, params: readonly unknown[]): Promise<Row[]> {
    return (await this.pool.query({ text, values: [...params] })).rows as Row[];
  }

  commit(batches: readonly Batch[]): Promise<Row[][]> {
    return Promise.all(batches.map((batch) => this.#write(batch)));
  }

  async hasSchema(mayCreate: boolean): Promise<boolean> {
    const [row] = await this.read(LOCATE_STORE, []);
    this.#location = chooseSchema(row!, mayCreate);
    return this.#location.exists;
  }

  async configure(): Promise<void> {
    if (this.#location?.warning) this.warn(this.#location.warning);
  }

  async upgrade(version: number, statements: readonly string[]): Promise<void> {
    const schema = this.#location?.schema;
    const comment = `execute format('comment on table bareflow_schema is %L', current_setting('bareflow.creator'));`;
    // At a stricter level, the version would be read as it was before the wait for the lock.
    const text = `set transaction isolation level read committed;
      select set_config('bareflow.creator', ${CREATOR}, true);
      ${schema ? `set local search_path = ${schema};` : ''}
      do $migration$ begin
        perform pg_advisory_xact_lock(${MIGRATION_LOCK});
        ${VERSION_TABLE};
        if (${READ_VERSION}) < ${version} then
          ${statements.join(';\n')};
          ${version === 1 ? comment : ''}
          insert into bareflow_schema values (${version});
        end if;
      end $migration$`;
    await this.pool.query({ text });
  }

  async close(): Promise<void> {
    if (this.owned) await this.pool.end();
  }

  async #write(batch: Batch): Promise<Row[]> {
    const text = batch.statements[0]!;
    const name = this.#prepares ? this.#statementName(batch.name, text) : undefined;
    try {
      return (await this.pool.query({ text, values: [batch.json], name })).rows as Row[];
    } catch (error) {
      if (name === undefined || !PREPARED_ELSEWHERE.test(codeOf(error))) throw error;
      // A pooler has sent the statement to another server connection, where it did not run.
      this.#prepares = false;
      return this.#write(batch);
    }
  }

  /** Behind a pooler, a name may reach what another version of bareflow has prepared under it. */
  #statementName(write: string, text: string): string {
    let name = this.#statementNames.get(text);
    if (name === undefined) {
      name = `bareflow_${write}_${createHash('sha256').update(text).digest('hex').slice(0, 12)}`;
      this.#statementNames.set(text, name);
    }
    return name;
  }
}
