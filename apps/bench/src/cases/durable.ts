import {
  figureRow,
  ratioRow,
  type Case,
  type ContenderSpec,
  type Series,
} from '../harness/case.js';
import type { Environment } from '../harness/environment.js';
import type { Load } from '../measure.js';

export const busy = (environment: Environment): Load => ({
  millis: environment.size(1000, 20),
  atOnce: environment.size(50, 5),
});

/** Makes rows that compare runs a second with those of the contender `other`. */
export const speedRows =
  (series: Series, other: string, against: string) => (title: string, name: string) =>
    ratioRow({
      title,
      unit: 'runs/s',
      ours: series(name, 'runsPerSecond'),
      against,
      theirs: series(other, 'runsPerSecond'),
    });

async function withoutQueue(environment: Environment, load: Load): Promise<ContenderSpec[]> {
  const store = { connectionString: await environment.database() };
  return [
    { name: 'ours', kind: 'durable', settings: { ...load, store } },
    {
      name: 'dbos',
      kind: 'dbos',
      peer: true,
      settings: { ...load, url: await environment.database() },
    },
  ];
}

export const postgres: Case = {
  name: 'postgres',
  // V8 needs several thousand runs to finish compiling.
  warmUpRounds: 5,
  async contenders(environment) {
    const load = busy(environment);
    const store = { connectionString: await environment.database() };
    const url = await environment.database();
    return [
      ...(await withoutQueue(environment, load)),
      { name: 'realistic', kind: 'durable', settings: { ...load, store, flow: 'realistic' } },
      { name: 'openworkflow', kind: 'openworkflow', peer: true, settings: { ...load, url } },
    ];
  },
  rows: (series) => [
    speedRows(series, 'dbos', 'DBOS')('PostgreSQL, 50 at once', 'ours'),
    speedRows(series, 'openworkflow', 'openworkflow')('PostgreSQL, 50 at once', 'ours'),
    speedRows(series, 'ours', 'the base flow')('The realistic flow on PostgreSQL', 'realistic'),
  ],
};

export const latency: Case = {
  name: 'latency',
  contenders: (environment) => withoutQueue(environment, { millis: environment.size(600, 20) }),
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
  warmUpRounds: 5,
  async contenders(environment) {
    const load = busy(environment);
    const setup = async (redis?: string) => {
      const url = await environment.database();
      return { store: { connectionString: url }, queue: redis ? { redis } : { postgres: url } };
    };
    const [single, shared] = [await setup(), await setup()];
    const withRedis = await setup(await environment.redis());
    const dbos = { ...load, url: await environment.database(), queued: true };
    return [
      { name: 'postgres', kind: 'durable', settings: { ...load, ...single } },
      { name: 'redis', kind: 'durable', settings: { ...load, ...withRedis } },
      { name: 'firstWorker', kind: 'durable', settings: { ...load, ...shared } },
      { name: 'secondWorker', kind: 'worker', settings: shared },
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

export const workers: Case = {
  name: 'workers',
  async contenders(environment) {
    const load = { ...busy(environment), millis: environment.size(3000, 20) };
    const fleet = async (name: string, size: number): Promise<ContenderSpec[]> => {
      const url = await environment.database();
      const setup = { store: { connectionString: url }, queue: { postgres: url } };
      const worker = (index: number): ContenderSpec => ({
        name: `${name}-${index + 1}`,
        kind: 'worker',
        settings: { ...setup, worker: { concurrency: 10 } },
      });
      return [
        { name, kind: 'durable', settings: { ...load, ...setup, worker: false, flow: 'slow' } },
        ...Array.from({ length: size }, (_, index) => worker(index)),
      ];
    };
    return [...(await fleet('one', 1)), ...(await fleet('four', environment.size(4, 1)))];
  },
  rows: (series) => [speedRows(series, 'one', 'one worker')('Four workers, slow steps', 'four')],
};

export const sqlite: Case = {
  name: 'sqlite',
  contenders(environment) {
    const load = busy(environment);
    return [
      {
        name: 'ours',
        kind: 'durable',
        settings: { ...load, store: { file: environment.file('runs.db') } },
      },
      {
        name: 'bare',
        kind: 'groupCommit',
        settings: { ...load, file: environment.file('bare.db') },
      },
    ];
  },
  rows: (series) => [speedRows(series, 'bare', 'bare group commit')('SQLite, 50 at once', 'ours')],
};

export const waiting: Case = {
  name: 'waiting',
  // Seeding gives one side's compiler a head start.
  warmUpRounds: 4,
  async contenders(environment) {
    // A quick run always copies, so that CI notices when the tables change.
    const shared = { ...busy(environment), seedMillis: environment.size(150_000, 0) };
    const contender = async (name: string, waiting: number): Promise<ContenderSpec> => ({
      name,
      kind: 'waiting',
      settings: { ...shared, waiting, connectionString: await environment.database() },
    });
    return [await contender('full', environment.size(100_000, 200)), await contender('empty', 0)];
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
