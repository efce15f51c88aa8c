import { figureRow, ratioRow, type Case, type Entrant, type Series } from '../harness/case.js';
import type { Site } from '../harness/site.js';
import type { Load } from '../measure.js';

const busy = (site: Site): Load => ({ millis: site.size(1000, 20), atOnce: site.size(50, 5) });

/** Makes rows that compare runs a second with those of the entrant `other`. */
const speedRows =
  (series: Series, other: string, against: string) => (title: string, name: string) =>
    ratioRow({
      title,
      unit: 'runs/s',
      ours: series(name, 'runsPerSecond'),
      against,
      theirs: series(other, 'runsPerSecond'),
    });

async function directly(site: Site, load: Load): Promise<Entrant[]> {
  const store = { connectionString: await site.database() };
  return [
    { name: 'ours', kind: 'durable', settings: { ...load, store } },
    { name: 'dbos', kind: 'dbos', peer: true, settings: { ...load, url: await site.database() } },
  ];
}

export const postgres: Case = {
  name: 'postgres',
  entrants: (site) => directly(site, busy(site)),
  rows: (series) => [speedRows(series, 'dbos', 'DBOS')('PostgreSQL, 50 at once', 'ours')],
};

export const latency: Case = {
  name: 'latency',
  entrants: (site) => directly(site, { millis: site.size(600, 20) }),
  rows(series) {
    const millis = (name: string) => series(name, 'microsPerRun').map((micros) => micros / 1000);
    return [
      ratioRow({
        title: 'PostgreSQL, one at a time',
        unit: 'ms a run',
        ours: millis('ours'),
        against: 'DBOS',
        theirs: millis('dbos'),
      }),
    ];
  },
};

export const bullmq: Case = {
  name: 'bullmq',
  async entrants(site) {
    const load = busy(site);
    const backing = async (redis?: string) => {
      const url = await site.database();
      return { store: { connectionString: url }, queue: redis ? { redis } : { postgres: url } };
    };
    const [single, shared] = [await backing(), await backing()];
    const withRedis = await backing(await site.redis());
    const dbos = { ...load, url: await site.database(), queued: true };
    return [
      { name: 'postgres', kind: 'durable', settings: { ...load, ...single } },
      { name: 'redis', kind: 'durable', settings: { ...load, ...withRedis } },
      { name: 'firstWorker', kind: 'durable', settings: { ...load, ...shared } },
      { name: 'secondWorker', kind: 'secondWorker', settings: shared },
      { name: 'dbos', kind: 'dbos', peer: true, busyWhenIdle: true, settings: dbos },
    ];
  },
  rows(series) {
    const row = speedRows(series, 'dbos', 'DBOS queue');
    return [
      row('BullMQ on PostgreSQL, 50 at once', 'postgres'),
      row('BullMQ on Redis, 50 at once', 'redis'),
      row('BullMQ on PostgreSQL, two workers', 'firstWorker'),
    ];
  },
};

export const sqlite: Case = {
  name: 'sqlite',
  entrants(site) {
    const load = busy(site);
    return [
      {
        name: 'ours',
        kind: 'durable',
        settings: { ...load, store: { file: site.file('runs.db') } },
      },
      { name: 'bare', kind: 'groupCommit', settings: { ...load, file: site.file('bare.db') } },
    ];
  },
  rows: (series) => [speedRows(series, 'bare', 'bare group commit')('SQLite, 50 at once', 'ours')],
};

export const waiting: Case = {
  name: 'waiting',
  // Seeding gives one side's compiler a head start.
  warmUpRounds: 4,
  async entrants(site) {
    // A quick run always copies, so that CI notices when the tables change.
    const shared = { ...busy(site), seedMillis: site.size(150_000, 0) };
    const entrant = async (name: string, waiting: number): Promise<Entrant> => ({
      name,
      kind: 'waiting',
      settings: { ...shared, waiting, connectionString: await site.database() },
    });
    return [await entrant('full', site.size(100_000, 200)), await entrant('empty', 0)];
  },
  rows(series) {
    const [copied] = series('full', 'copied');
    const title = `100,000 waiting runs${copied ? ` (${copied.toLocaleString('en-US')} copied)` : ''}`;
    return [
      figureRow({
        title: `${title}: a worker's heap`,
        unit: 'B a run',
        ours: series('full', 'bytesPerRun'),
      }),
      speedRows(series, 'empty', 'none waiting')('New runs beside them', 'full'),
    ];
  },
};
