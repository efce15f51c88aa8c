import { randomUUID } from 'node:crypto';
import Database from 'libsql';
import type { Contender } from '../contenders/index.js';
import { check, increment, STEPS, timeRuns, type Load } from '../measure.js';

/** The least that a durable run can do: each row is on disk before the run goes on. */
export async function start(settings: Load & { file: string }): Promise<Contender> {
  const database = new Database(settings.file);
  database.exec(`
    pragma journal_mode = wal;
    pragma synchronous = full;
    pragma fullfsync = on;
    create table journal (run_id text, seq integer, body text, primary key (run_id, seq))`);
  const insert = database.prepare('insert into journal values (?, ?, ?)');
  let waiting: { row: unknown[]; resolve: () => void }[] = [];

  function commit(): void {
    const batch = waiting;
    waiting = [];
    database.exec('begin immediate');
    for (const { row } of batch) insert.run(row);
    database.exec('commit');
    for (const { resolve } of batch) resolve();
  }
  const write = (id: string, seq: number, body: object) =>
    new Promise<void>((resolve) => {
      if (waiting.push({ row: [id, seq, JSON.stringify(body)], resolve }) === 1)
        setImmediate(commit);
    });

  async function run(n: number): Promise<number> {
    const id = randomUUID();
    let count = { n };
    await write(id, 0, count);
    for (let seq = 1; seq <= STEPS; seq++) {
      count = await increment(count);
      await write(id, seq, count);
    }
    await write(id, STEPS + 1, count);
    return count.n;
  }

  let runs = 0;
  return {
    async sample() {
      const sample = await timeRuns(run, settings);
      runs += sample.runs;
      const { rows } = database.prepare('select count(*) as rows from journal').get() as {
        rows: number;
      };
      check('the number of rows', rows, runs * (STEPS + 2));
      return sample;
    },
    close: async () => database.close(),
  };
}
