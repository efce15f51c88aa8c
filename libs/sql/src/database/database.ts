import { DummyDriver, Kysely, type Compilable } from 'kysely';
import { SystemException } from '../../../core/src/index.js';
import { describeValue } from '../../../core/src/internal.js';
import type { Transaction } from '../../../durable/src/index.js';
import type { Backend, Connection, Row, Warn } from './connection.js';
import type { Dialect } from './dialect.js';
import { unavailable } from './errors.js';
import { GroupCommit, type Write } from './group-commit.js';
import { prepareSchema } from './migrations.js';
import { escapeText, toJson, unescapeRow } from './text.js';

/** Opens, reads, writes and closes. It knows nothing of what the tables mean. */
export class Database {
  readonly dialect: Dialect;
  readonly #queues = new Map<Write | undefined, GroupCommit>();
  readonly #inFlight = new Set<Promise<unknown>>();
  #connection: Promise<Connection> | undefined;
  #closing: Promise<void> | undefined;
  #warn: Warn = (message) => process.emitWarning(message, 'BareFlowWarning');

  constructor(
    private readonly backend: Backend,
    private readonly migrate: boolean,
  ) {
    this.dialect = backend.dialect;
  }

  /** Builds queries for `read`, which runs them. */
  builder<Tables>(): Kysely<Tables> {
    const createDriver = () => new DummyDriver();
    return new Kysely<Tables>({ dialect: { ...this.dialect.kysely, createDriver } });
  }

  /** Without `warn`, as in a deploy script, warnings are those of the process. */
  async open(warn = this.#warn): Promise<void> {
    this.#warn = warn;
    if (this.#closing) await this.#closing;
    this.#closing = undefined;
    await this.#use('be opened', async () => {});
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#finish());
  }

  read(action: string, query: Compilable): Promise<Row[]> {
    const { sql, parameters } = query.compile();
    return this.#use(action, async (connection) =>
      (await connection.read(sql, parameters.map(escapeText))).map(unescapeRow),
    );
  }

  /** With a key, the write shares its statement with others, and gets the rows that have its key. */
  write(write: Write, rows: readonly object[], key?: string): Promise<Row[]> {
    const json = rows.map(toJson).join();
    return this.#use(write.action, () => this.#queueOf(write).add(write, key, json));
  }

  /** Runs a write of one statement in the caller's transaction, and touches nothing else. */
  async within(transaction: Transaction, write: Write, rows: readonly object[]): Promise<Row[]> {
    if (typeof transaction?.query !== 'function') {
      throw new TypeError(
        `A transaction must have a method query(sql, params), but is ${describeValue(transaction)}`,
      );
    }
    let result: unknown;
    try {
      result = await transaction.query(write.statements[0]!, [toJson(rows)]);
    } catch (error) {
      throw unavailable(this.backend.label, `${write.action} in the given transaction`, error);
    }
    const found = Array.isArray(result) ? result : (result as { rows?: unknown } | null)?.rows;
    if (Array.isArray(found)) return found.map((row: Row) => unescapeRow({ ...row }));
    throw new TypeError(
      `A transaction's query(sql, params) must give the rows, as a list or as { rows }, but gave ${describeValue(result)}. Roll the transaction back.`,
    );
  }

  /** Where writes can run at once, each kind has its own queue, so that none waits for another. */
  #queueOf(write: Write): GroupCommit {
    const kind = this.dialect.singleWriter ? undefined : write;
    let queue = this.#queues.get(kind);
    if (!queue) {
      queue = new GroupCommit(
        async (batches) => {
          const results = await (await this.#connection!).commit(batches);
          return results.map((rows) => rows.map(unescapeRow));
        },
        (error) => this.dialect.isRowError(error),
      );
      this.#queues.set(kind, queue);
    }
    return queue;
  }

  async #use<T>(action: string, work: (connection: Connection) => Promise<T>): Promise<T> {
    if (this.#closing) throw unavailable(this.backend.label, action, new Error('it is closed'));
    const pending = (this.#connection ??= this.#connect()).then(work);
    this.#inFlight.add(pending);
    try {
      return await pending;
    } catch (error) {
      throw error instanceof SystemException
        ? error
        : unavailable(this.backend.label, action, error);
    } finally {
      this.#inFlight.delete(pending);
    }
  }

  async #connect(): Promise<Connection> {
    let connection: Connection | undefined;
    try {
      connection = await this.backend.connect((message) => this.#warn(message));
      await prepareSchema(connection, this.backend, this.migrate);
      return connection;
    } catch (error) {
      await connection?.close().catch(() => {});
      this.#connection = undefined;
      throw error;
    }
  }

  async #finish(): Promise<void> {
    await Promise.allSettled(this.#inFlight);
    const connection = await this.#connection;
    this.#connection = undefined;
    await connection?.close();
  }
}
