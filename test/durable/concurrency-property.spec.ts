import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { breakDown, onEveryBackend, scene, step, undoneBy, until } from './scene.js';

const SEEDS = Number(process.env.SEEDS ?? 1);
const RUNS = Number(process.env.RUNS ?? 40);
const LIMITS = { tenant: 2, source: 1, all: 4 };
const tenant = { name: 'tenant', key: '${tenant}', limit: LIMITS.tenant };
const source = { name: 'source', key: '${source}', limit: LIMITS.source, holdWhileWaiting: true };
const all = { name: 'all', limit: LIMITS.all };
const CONCURRENCY = {
  main: [tenant, source, all],
  one: [tenant],
  two: [source, all],
  rejecting: [{ ...tenant, onFull: 'reject' }, source],
};
const steps = [
  step('first'),
  { name: 'nap', sleep: '2s' },
  step('last', { retry: { maxAttempts: 2 } }),
];
const [main, ...subFlows] = Object.entries(CONCURRENCY).map(([name, concurrency]) => ({
  name,
  concurrency,
  // A run that has undone a call cannot be retried.
  steps: name === 'two' ? [step('first', undoneBy('undo')), ...steps.slice(1)] : steps,
}));

function randomFrom(seed) {
  return (below) => ((seed = (Math.imul(seed, 1_103_515_245) + 12_345) >>> 0) >>> 8) % below;
}

onEveryBackend((backend) => {
  const seeds = Array.from({ length: SEEDS }, (_, index) => index + 1);
  test.each(seeds)('no key passes its limit or loses a place (seed %i)', async (seed) => {
    const random = randomFrom(seed);
    const plans = new Map(
      Array.from({ length: RUNS }, (_, n) => [
        `r${n}`,
        {
          flow: Object.keys(CONCURRENCY)[random(4)],
          input: { tenant: `t${random(2)}`, source: `s${random(5)}` },
          fate: ['cancel', 'fail', 'loseLease', 'none'][n % 4],
          priority: random(2),
          delay: random(20),
        },
      ]),
    );
    const users = new Map();
    const faults = [];
    let takeovers = 0;

    async function act(_input, { runId, path }) {
      const plan = plans.get(runId);
      const keys = CONCURRENCY[plan.flow].map(({ name }) => [name, `${name} ${plan.input[name]}`]);
      for (const [name, key] of keys) {
        users.set(key, (users.get(key) ?? new Set()).add(runId));
        if (users.get(key).size > LIMITS[name])
          faults.push(`${key}: ${[...users.get(key)].join()}`);
      }
      await sleep(plan.delay % 5);
      // Of a run that is left alone, it is known that it holds its source until its last step.
      const holds = plan.fate === 'none' && path === 'first';
      for (const [name, key] of keys) if (!holds || name !== 'source') users.get(key).delete(runId);
      if (plan.fate === 'fail' && path === 'last') return breakDown();
      if (plan.fate === 'loseLease' && !plan.isLost) {
        plan.isLost = true;
        const lease = await app.store.get(runId);
        // A heartbeat may come between the two. The renewal fails once the lease is lost.
        while (await app.store.renew({ lease, usedSignalBytes: 0 }, -1)) {
          await app.store.claim('expired:', 1, clock.now(), -1);
        }
        takeovers++;
      }
      return {};
    }

    const ops = { first: act, last: act, undo: act };
    const { open, clock } = scene(main, { backend: await backend(), subFlows, ops });
    const app = await open({ worker: false });
    const workers = await Promise.all(
      [2, 3, 50].map((concurrency) => open({ worker: { concurrency } })),
    );
    const hosts = [app, ...workers];

    async function live([runId, plan], index) {
      const { runs } = hosts[index % hosts.length];
      await sleep(plan.delay * 5);
      const refusal = await runs
        .start(plan.flow, plan.input, { runId, priority: plan.priority })
        .then(
          () => undefined,
          ({ code }) => code,
        );
      if (refusal) return refusal;
      const end = () =>
        runs.result(runId).then(
          ({ status }) => status,
          ({ result }) => result.status,
        );
      if (plan.fate === 'cancel') {
        await sleep(plan.delay * 20);
        await runs.cancel(runId).catch(({ code }) => expect(code).toBe('RUN_ENDED'));
      }
      const status = await end();
      if (status !== 'failed') return status;
      if (plan.flow === 'two') return 'undone';
      plan.fate = 'retried';
      await runs.retry(runId);
      return end();
    }
    const ticking = setInterval(() => void clock.advance(1000), 10);
    const ends = await Promise.all([...plans].map(live)).finally(() => clearInterval(ticking));

    expect(faults).toEqual([]);
    expect(
      ends.filter((end) => !/^(completed|cancelled|undone|CONCURRENCY_LIMIT)$/.test(end)),
    ).toEqual([]);
    expect(takeovers).toBeGreaterThan(0);
    const rows = await Promise.all([...plans.keys()].map((id) => app.store.get(id)));
    const keys = new Set(rows.flatMap((row) => row?.limits.map(({ key }) => key) ?? []));
    expect(await app.store.limits.held([...keys])).toEqual([]);
    await until(async () => (await app.store.due(clock.now(), 9)).lanes.size === 0);
    expect(hosts.flatMap(({ errors }) => errors)).toEqual([]);
  });
});
