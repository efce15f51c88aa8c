import Database from 'libsql';
import pg from 'pg';
import { append } from './log.js';
import type { AppSettings } from './processes.js';

const ENDED = ['completed', 'failed', 'cancelled'];

export function connect({ sqlite, postgres }: AppSettings) {
  if (sqlite) {
    const database = new Database(sqlite);
    database.exec('pragma busy_timeout = 5000');
    return { read: async (sql) => database.prepare(sql).all(), close: () => database.close() };
  }
  const pool = new pg.Pool({ connectionString: postgres, max: 1 }).on('error', () => undefined);
  return { read: async (sql) => (await pool.query(sql)).rows, close: () => pool.end() };
}

/** Reads the tables on a connection of its own, and logs each record once it can be seen. */
export class Observer {
  statuses = new Map<string, string>();
  records = 0;
  readonly recordSizes: Record<string, number[]> = {};
  readonly everParked = new Set<string>();
  /** The last record seen of each run that may get more. */
  private readonly cursors = new Map<string, number>();
  private readonly finished = new Set<string>();
  private readonly connection: { read: (sql: string) => Promise<any[]>; close: () => unknown };

  constructor(
    store: AppSettings,
    private readonly log: string,
  ) {
    this.connection = connect(store);
  }

  get endedRuns(): number {
    return this.finished.size;
  }

  async look(): Promise<void> {
    const { connection, cursors, finished } = this;
    const runs = await connection.read('select id, status from bareflow_runs');
    this.statuses = new Map(runs.map(({ id, status }) => [id, status]));
    const open = runs.filter(({ id }) => !finished.has(id));
    if (open.length === 0) return;

    const known = open.map(({ id }) => `('${id}', ${cursors.get(id) ?? 0})`).join();
    const records = await connection.read(
      `with known (id, seq) as (values ${known})
       select j.run, j.seq, j.body from known
       join bareflow_journal j on j.run = known.id and j.seq > known.seq order by j.seq`,
    );
    for (const { run: runId, seq, body } of records) {
      cursors.set(runId, seq);
      this.records++;
      (this.recordSizes[runId] ??= []).push(body.length);
      const { kind, path, attempt, outcome } = JSON.parse(body);
      if (kind !== 'call' && kind !== 'undo') continue;
      const callId = outcome.rawOutput?.callId ?? outcome.error?.details?.callId;
      append(this.log, { type: 'recorded', runId, kind, path, attempt, callId });
    }
    for (const { id, status } of open) {
      if (status === 'parked') this.everParked.add(id);
      if (ENDED.includes(status)) finished.add(id);
    }
  }

  /** Whether some run is under suspicion of having crashed a worker all by itself. */
  async hasSuspect(): Promise<boolean> {
    const sql = 'select id from bareflow_runs where isolated_crashes > 0';
    return (await this.connection.read(sql)).length > 0;
  }

  async close(): Promise<void> {
    await this.connection.close();
  }
}
