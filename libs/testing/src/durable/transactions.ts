import type { Transaction } from '../../../core/src/index.js';

interface Connection {
  exec(sql: string): unknown;
  prepare(sql: string): { all(params: unknown[]): unknown };
}

export type RunInTransaction = <Result>(
  work: (transaction: Transaction) => Result | Promise<Result>,
) => Promise<Result>;

/** Transactions on the test's one connection, which therefore take turns. */
export function transactionsOn(database: Connection): RunInTransaction {
  const transaction: Transaction = { query: (sql, params) => database.prepare(sql).all(params) };
  let previous: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = previous.then(async () => {
      database.exec('begin immediate');
      try {
        const value = await work(transaction);
        database.exec('commit');
        return value;
      } catch (error) {
        database.exec('rollback');
        throw error;
      }
    });
    previous = result.catch(() => undefined);
    return result;
  };
}
