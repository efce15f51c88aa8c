import { beforeAll, describe, expect, it } from '@jest/globals';
import { chaosBuild } from '../support/shared.js';
import { describeWith } from '../support/stores.js';
import { findBreaches, type Evidence } from './checks.js';
import { LARGE_VALUE_LENGTH } from './orders.js';
import { Site } from './processes.js';
import { crashFleet, crashSqlite } from './scenario.js';

const TIMEOUT = 180_000;
const worker = { leaseMillis: 1500, pollMillis: 200 };
let build: string;

beforeAll(async () => void (build = await chaosBuild()));

describeWith(['postgres', 'redis'], 'three workers on PostgreSQL and Redis', () => {
  it(
    'keep every promise through kills, a freeze, a database restart, a flush, cuts and wrong clocks',
    async () => {
      const size = { seed: 1, runs: 120, longLines: 25, worker };
      const evidence = await crashFleet(new Site(build), size, 'redis');
      expect(findBreaches(evidence)).toEqual([]);
    },
    TIMEOUT,
  );
});

describe('a worker on SQLite', () => {
  let evidence: Evidence;
  beforeAll(async () => {
    evidence = await crashSqlite(new Site(build), { seed: 2, runs: 50, longLines: 25, worker });
  }, TIMEOUT);

  it('keeps every promise through kills and wrong clocks', () => {
    expect(findBreaches(evidence)).toEqual([]);
  });

  const first = (log, type, kind = 'call') => log.find((l) => l.type === type && l.kind === kind);
  const forgeries = {
    lost: ({ statuses }) => delete statuses['order-1'],
    stuck: ({ outcomes }) => delete outcomes['order-1'],
    parked: ({ everParked }) => everParked.push('order-1'),
    died: ({ deaths }) => deaths.push('out of memory'),
    'wrong end': ({ outcomes }) => outcomes['order-1'].failedAttempts++,
    'ran again': ({ log }) => log.push(first(log, 'start')),
    'new key': ({ log }) => log.unshift({ ...first(log, 'start'), key: 'other' }),
    'never recorded': ({ log }) => log.push({ ...first(log, 'start'), attempt: 9 }),
    'recorded twice': ({ log }) => log.push(first(log, 'recorded')),
    'stale record': ({ log }) => (first(log, 'recorded').callId = 'other'),
    'effect twice': ({ log }) => log.push({ ...first(log, 'effect', 'undo'), key: 'other' }),
    'stray effect': ({ log }) => log.push({ ...first(log, 'effect'), key: 'other', path: 'other' }),
    'effect missing': (forged) => (forged.log = forged.log.filter(({ kind }) => kind !== 'undo')),
    'undid nothing': ({ log }) => (first(log, 'effect', 'undo').undoes = 'other'),
    'stored twice': ({ recordSizes }) => recordSizes['long-0'].push(LARGE_VALUE_LENGTH),
    'never moved': ({ log }) => log.forEach((line) => line.type === 'start' && (line.pid = 1)),
    'never cut': ({ plannedCuts }) => plannedCuts.push('append in mid-commit'),
    harmless: ({ log }) => log.unshift({ type: 'fault', fault: 'SIGSTOP', pid: 1, at: 0 }),
    slow: ({ log }) => log.forEach((line) => line.type === 'fault' && (line.at -= TIMEOUT)),
  };

  it.each(Object.keys(forgeries))('would be caught by the check "%s"', (kind) => {
    const forged = structuredClone(evidence);
    forgeries[kind](forged);
    expect(findBreaches(forged, TIMEOUT).map((breach) => breach.split(':')[0])).toContain(kind);
  });
});
