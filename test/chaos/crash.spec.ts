import { beforeAll, describe, expect, it } from '@jest/globals';
import { chaosBuild } from '../support/shared.js';
import { describeWith } from '../support/stores.js';
import { findBreaches, type Evidence } from './checks.js';
import { Site } from './processes.js';
import { crashFleet, crashSqlite } from './scenario.js';

const TIMEOUT = 180_000;
const worker = { leaseMillis: 1500, pollMillis: 200 };
let build: string;

beforeAll(async () => void (build = await chaosBuild()));

describeWith(['postgres', 'redis'], 'three workers on PostgreSQL and Redis', () => {
  it(
    'keep every promise through kills, a freeze, a database restart and a flush',
    async () => {
      const evidence = await crashFleet(new Site(build), { seed: 1, runs: 150, worker }, 'redis');
      expect(findBreaches(evidence)).toEqual([]);
    },
    TIMEOUT,
  );
});

describe('a worker on SQLite', () => {
  let evidence: Evidence;
  beforeAll(async () => {
    evidence = await crashSqlite(new Site(build), { seed: 2, runs: 60, worker });
  }, TIMEOUT);

  it('keeps every promise through kills', () => {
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
    harmless: ({ log }) => log.unshift({ type: 'fault', fault: 'SIGSTOP', pid: 1, at: 0 }),
    slow: ({ log }) => log.forEach((line) => line.type === 'fault' && (line.at -= TIMEOUT)),
  };

  it.each(Object.keys(forgeries))('would be caught by the check "%s"', (kind) => {
    const forged = structuredClone(evidence);
    forgeries[kind](forged);
    expect(findBreaches(forged, TIMEOUT).map((breach) => breach.split(':')[0])).toContain(kind);
  });
});
