import { ratioRow, type Case, type ContenderSpec } from '../harness/case.js';
import { busy, speedRows } from './durable.js';

export const tenants: Case = {
  name: 'tenants',
  warmUpRounds: 4,
  async contenders(environment) {
    const contender = async (name: string, backlog: number): Promise<ContenderSpec> => ({
      name,
      kind: 'tenants',
      settings: {
        millis: environment.size(600, 20),
        backlog,
        connectionString: await environment.database(),
      },
    });
    return [await contender('full', environment.size(20_000, 500)), await contender('empty', 0)];
  },
  rows(series) {
    const millis = (name: string) => series(name, 'microsPerRun').map((micros) => micros / 1000);
    return [
      ratioRow({
        title: "Behind another tenant's 20,000 runs",
        unit: 'ms a run',
        ours: millis('full'),
        against: 'an empty store',
        theirs: millis('empty'),
      }),
    ];
  },
};

export const idle: Case = {
  name: 'idle',
  warmUpRounds: 4,
  async contenders(environment) {
    const contender = async (name: string, count: number): Promise<ContenderSpec> => ({
      name,
      kind: 'idle',
      settings: {
        ...busy(environment),
        tenants: count,
        connectionString: await environment.database(),
      },
    });
    return [await contender('full', environment.size(10_000, 50)), await contender('empty', 0)];
  },
  rows: (series) => [
    ratioRow({
      title: '10,000 keys and schedules: idle CPU',
      unit: 'ms a second',
      ours: series('full', 'idleMillisPerSecond'),
      against: 'none',
      theirs: series('empty', 'idleMillisPerSecond'),
    }),
    speedRows(series, 'empty', 'none')('New runs beside those', 'full'),
  ],
};
