import { sql, type Kysely } from 'kysely';
import type { RunStatus } from '../../../durable/src/index.js';
import type {
  Lease,
  RunHeader,
  RunQuery,
  StoredRun,
  StoredSignal,
} from '../../../durable/src/internal.js';
import type { Database } from '../database/database.js';
import { HEADER_COLUMNS, RUN_COLUMNS, toHeader, toLease, toRun, type RunTables } from './rows.js';

const IDS_PER_READ = 500;

/** The reads of the run store. */
export class RunReader {
  readonly #db: Kysely<RunTables>;

  constructor(protected readonly database: Database) {
    this.#db = database.builder();
  }

  get #runs() {
    return this.#db.selectFrom('bareflow_runs');
  }

  async definition(hash: string): Promise<string | undefined> {
    const query = this.#db
      .selectFrom('bareflow_definitions')
      .select('body')
      .where('hash', '=', hash);
    const [row] = await this.database.read('read a definition', query);
    return row?.body as string | undefined;
  }

  async due(now: number, limit: number): Promise<Lease[]> {
    const overdue = (column: 'lease_until' | 'due_at', time: unknown, tier: number) =>
      this.#db
        .selectFrom(
          this.#runs
            .select(['id', 'epoch', sql.ref(column).as('since'), sql.lit(tier).as('tier')])
            .where(column, '<=', time)
            .orderBy(column)
            .limit(limit)
            .as('overdue'),
        )
        .selectAll();
    const query = overdue('lease_until', sql.raw(this.database.dialect.clock), 0)
      .unionAll(overdue('due_at', now, 1))
      .orderBy('tier')
      .orderBy('since')
      .limit(limit);
    return (await this.database.read('find due runs', query)).map(toLease);
  }

  async nextDue(now: number): Promise<number | undefined> {
    const query = this.#runs.select('due_at').where('due_at', '>', now).orderBy('due_at').limit(1);
    const [row] = await this.database.read('find due runs', query);
    return row && Number(row.due_at);
  }

  async get(id: string): Promise<StoredRun | undefined> {
    const query = this.#runs.select(RUN_COLUMNS).where('id', '=', id);
    const [row] = await this.database.read('read a run', query);
    return row && toRun(row);
  }

  async statuses(ids: readonly string[]): Promise<Map<string, RunStatus>> {
    const found = new Map<string, RunStatus>();
    for (let from = 0; from < ids.length; from += IDS_PER_READ) {
      const chunk = ids.slice(from, from + IDS_PER_READ);
      // Padded to a power of two, so that only a few statements are ever prepared.
      while (!Number.isInteger(Math.log2(chunk.length))) chunk.push(chunk[0]!);
      const query = this.#runs.select(['id', 'status']).where('id', 'in', chunk);
      for (const row of await this.database.read('read statuses', query)) {
        found.set(row.id as string, row.status as RunStatus);
      }
    }
    return found;
  }

  async list(filter: RunQuery): Promise<RunHeader[]> {
    const { flowName, statuses, createdFrom, createdBefore, after, limit } = filter;
    let page = this.#runs.select(HEADER_COLUMNS);
    if (flowName !== undefined) page = page.where('flow_name', '=', flowName);
    if (createdFrom !== undefined) page = page.where('created_at', '>=', createdFrom);
    if (createdBefore !== undefined) page = page.where('created_at', '<', createdBefore);
    if (after)
      page = page.where(sql<boolean>`(created_at, id) < (${after.createdAt}, ${after.id})`);
    page = page.orderBy('created_at', 'desc').orderBy('id', 'desc').limit(limit);

    // An index is in order within one status only, so each status gets its own page to merge.
    const pages = [...new Set(statuses)].map((status) =>
      this.#db.selectFrom(page.where('status', '=', status).as('page')).selectAll(),
    );
    if (statuses && pages.length === 0) return [];
    const query = statuses
      ? pages
          .reduce((all, next) => all.unionAll(next))
          .orderBy('created_at', 'desc')
          .orderBy('id', 'desc')
          .limit(limit)
      : page;
    return (await this.database.read('list runs', query)).map(toHeader);
  }

  async journal(id: string, afterSeq = 0, limit?: number): Promise<string[]> {
    let query = this.#db
      .selectFrom('bareflow_journal')
      .select('body')
      .where('run_id', '=', id)
      .where('seq', '>', afterSeq)
      .orderBy('seq');
    if (limit !== undefined && limit !== Infinity) query = query.limit(limit);
    return (await this.database.read('read a journal', query)).map((row) => row.body as string);
  }

  async signals(id: string, afterSeq: number): Promise<StoredSignal[]> {
    const query = this.#db
      .selectFrom('bareflow_signals')
      .select(['seq', 'sent_at', 'body'])
      .where('run_id', '=', id)
      .where('seq', '>', afterSeq)
      .orderBy('seq');
    return (await this.database.read('read signals', query)).map((row) => ({
      seq: Number(row.seq),
      sentAt: Number(row.sent_at),
      body: row.body as string,
    }));
  }

  protected async hasSignal(id: string, signalId: string): Promise<boolean> {
    const query = this.#db
      .selectFrom('bareflow_signals')
      .select('seq')
      .where('run_id', '=', id)
      .where('signal_id', '=', signalId);
    return (await this.database.read('read signals', query)).length > 0;
  }
}
