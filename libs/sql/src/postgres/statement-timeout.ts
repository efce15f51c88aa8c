import { clearTimeout, setTimeout } from 'node:timers';
import type { Row } from '../database/connection.js';
import type { PostgresPool } from './pool.js';

/** The server is asked to cancel a statement this far into the caller's timeout. */
const SHARE_OF_TIMEOUT = 2 / 3;

/**
 * Runs statements that the server, too, ends when they take too long. A client that only hung up
 * would leave a statement that waits for a lock on the server, and open another connection.
 *
 * `statement_timeout` cannot do this: a pooler refuses it as a start-up parameter, and on the app's
 * pool it would apply to the app's statements. So each statement starts with a comment, by which
 * another connection finds and cancels it. That also ends what a dead process has left behind.
 */
export class StatementTimeout {
  readonly #serverMillis: number;
  readonly #comment: string;
  #cancelling = false;
  #cancelAgain = false;

  constructor(
    private readonly pool: PostgresPool,
    private readonly timeoutMillis: number,
  ) {
    this.#serverMillis = Math.floor(timeoutMillis * SHARE_OF_TIMEOUT);
    this.#comment = `/* bareflow, ${this.#serverMillis} ms */`;
  }

  /** The text that the server gets for a statement. */
  mark(sql: string): string {
    return `${this.#comment} ${sql}`;
  }

  async query(sql: string, values: unknown[], name?: string): Promise<Row[]> {
    // A little later, because the server counts from when the statement reached it.
    const timer = setTimeout(this.#cancelOverdue, this.#serverMillis * 1.1).unref();
    try {
      return await this.#send({ text: this.mark(sql), values, name });
    } finally {
      clearTimeout(timer);
    }
  }

  async #send(query: Parameters<PostgresPool['query']>[0]): Promise<Row[]> {
    const limited = { ...query, query_timeout: this.timeoutMillis };
    return (await this.pool.query(limited)).rows as Row[];
  }

  readonly #cancelOverdue = (): void => {
    this.#cancelAgain = this.#cancelling;
    if (this.#cancelling) return;
    this.#cancelling = true;
    // A server process that waits for its client to read does not heed a cancellation.
    const text = `select case when wait_event_type = 'Client' then pg_terminate_backend(pid)
        else pg_cancel_backend(pid) end
      from pg_stat_activity
      where state = 'active' and datname = current_database() and usename = session_user
        and starts_with(query, $1) and query_start < now() - $2 * interval '1 ms'`;
    // If this fails, so do the statements, and their callers report it.
    void this.#send({ text, values: [this.#comment, this.#serverMillis] })
      .catch(() => undefined)
      .then(() => {
        this.#cancelling = false;
        if (this.#cancelAgain) this.#cancelOverdue();
      });
  };
}
