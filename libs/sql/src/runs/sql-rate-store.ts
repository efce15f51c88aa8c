import type { RateStore, StoredRate } from '../../../durable/src/internal.js';
import { namedQueries } from '../database/batcher.js';
import type { Database } from '../database/database.js';
import type { SqlBuilder } from '../database/sql-builder.js';

const COLUMNS = ['version', 'next_at', 'booked_until'];

export function rateQueries(sql: SqlBuilder) {
  const isExpected = 't.version = (select expected from w where w.key = t.id)';
  // It always updates, so that it also gives a row that has changed since the statement began.
  const set = COLUMNS.map(
    (name) => `${name} = case when ${isExpected} then excluded.${name} else t.${name} end`,
  );
  const idle = `select id from bareflow_rates where next_at < (select "before" from w)
    and booked_until < (select "before" from w) ${sql.forUpdateSkipLocked}`;
  return namedQueries({
    swapRate: {
      action: 'take a permit from a rate limit',
      ...sql.script(
        {
          key: 'text',
          expected: 'text',
          version: 'text',
          next_at: 'float8',
          booked_until: 'float8',
        },
        [],
        `insert into bareflow_rates as t (id, ${COLUMNS.join()}) select key, ${COLUMNS.join()} from w
         where true order by key on conflict (id) do update set ${set.join()}
         returning id as key, ${COLUMNS.join()}`,
      ),
    },
    pruneRates: {
      action: 'delete idle rate limits',
      alone: true,
      ...sql.script(
        { before: 'float8' },
        [`idle as materialized (${idle})`],
        sql.deleteRows('bareflow_rates', ['id'], 'select id from idle'),
      ),
    },
  });
}

export class SqlRateStore implements RateStore {
  readonly #queries: ReturnType<typeof rateQueries>;

  constructor(
    private readonly database: Database,
    builder: SqlBuilder,
  ) {
    this.#queries = rateQueries(builder);
  }

  async swap(key: string, expected: string, { version, nextAt, bookedUntil }: StoredRate) {
    const request = { key, expected, version, next_at: nextAt, booked_until: bookedUntil };
    const row = (await this.database.batch(this.#queries.swapRate, [request], key))[0]!;
    return {
      version: row.version as string,
      nextAt: Number(row.next_at),
      bookedUntil: Number(row.booked_until),
    };
  }

  async prune(before: number): Promise<void> {
    await this.database.batch(this.#queries.pruneRates, [{ before }]);
  }
}
