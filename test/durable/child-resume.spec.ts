import { expect, it } from '@jest/globals';
import { meteredSqlite } from './metered.js';
import { breakDown, gate, scene, step, undoneBy, until } from './scene.js';

// Two generations, each with two children at once, one that needs a second attempt, and a detached one.
const kid = (name, more = {}, options = {}) => ({
  name,
  run: { flow: 'kid', ...options },
  input: { name, round: '${round}' },
  ...more,
});
const ofRound = { input: { round: '${round}' } };
const main = [
  step('reserve', { ...ofRound, ...undoneBy('release', ofRound) }),
  { name: 'both', parallel: [kid('left'), kid('flaky', { retry: { maxAttempts: 2 } })] },
  { name: 'next', when: { value: '${round}', equals: 1 }, continueAs: { input: { round: 2 } } },
  kid('alone', {}, { wait: false }),
];
const subFlows = [
  { name: 'kid', steps: [step('work', { input: { name: '${name}', round: '${round}' } })] },
];
const jobOf = ({ name = '', round }) => `${name} ${round}`.trim();
const ops = {
  work: (input, { attempt }) => (jobOf(input) === 'flaky 1' && attempt === 1 ? breakDown() : {}),
};
const JOBS = ['alone 2', 'flaky 1', 'flaky 2', 'left 1', 'left 2'];
const WRITES = ['createWith', 'append', 'release', 'signal', 'setParentStep', 'reopen'];

/** After that many writes, the worker gets no further answer from its store until `thaw`. */
function freezeAfter(store, writes) {
  const thawed = gate();
  const underWay = new Set();
  let isFrozen = false;
  for (const name of [...WRITES, 'claim', 'renew', 'renewAll']) {
    const real = store[name].bind(store);
    store[name] = async (...args) => {
      if (isFrozen) await thawed.wait();
      const answer = real(...args);
      underWay.add(answer);
      await answer;
      if (WRITES.includes(name) && --writes === 0) isFrozen = true;
      if (isFrozen) await thawed.wait();
      return answer;
    };
  }
  return { isFrozen: () => isFrozen, settled: () => Promise.all(underWay), thaw: thawed.open };
}

/** Gives `undefined` if the runs ended before that write. */
async function stopAfter(writes, cancels) {
  const backend = meteredSqlite();
  const { open, calls } = scene(main, { backend, subFlows, ops });
  const allEnded = () => !backend.sql('select 1 from bareflow_runs where ended_at is null').length;
  const first = await open();
  const { isFrozen, settled, thaw } = freezeAfter(first.store, writes);
  await first.start({ round: 1 });
  await until(() => isFrozen() || allEnded());
  if (!isFrozen()) return undefined;
  await settled();
  if (cancels) await first.runs.cancel('r').catch(({ code }) => expect(code).toBe('RUN_ENDED'));
  backend.sql(`update bareflow_runs set lease_expires_at = 0 where status = 'running' returning 1`);
  const second = await open();
  await until(allEnded);
  // What the first worker still tries must change nothing.
  thaw();
  await first.host.close();
  const { runs } = await second.runs.list();
  expect(second.errors).toEqual([]);
  await second.host.close();
  return { runs, calls };
}

async function stopEverywhere(cancels, check) {
  let writes = 1;
  for (let outcome; (outcome = await stopAfter(writes, cancels)); writes++) {
    try {
      check(outcome);
    } catch (error) {
      throw new Error(`Stopped after write ${writes}: ${error.message}`);
    }
  }
  expect(writes).toBeGreaterThan(25);
}

/** The job of each distinct idempotency key that the operation was called with. */
function jobsOf(calls, name) {
  const named = calls.filter(({ operation }) => operation === name);
  const byKey = new Map(named.map(({ idempotencyKey, input }) => [idempotencyKey, jobOf(input)]));
  return [...byKey.values()].sort((one, other) => one.localeCompare(other));
}

it(
  'starts each child once, and loses no attempt, when the worker stops after any write',
  () =>
    stopEverywhere(false, ({ runs, calls }) => {
      expect(runs.map(({ status }) => status)).toEqual(Array(6).fill('completed'));
      expect(jobsOf(calls, 'work')).toEqual(JOBS);
      expect(jobsOf(calls, 'reserve')).toEqual(['1', '2']);
    }),
  60_000,
);

it(
  'leaves no child running, and undoes only its own generation, when cancelled after any write',
  () =>
    stopEverywhere(true, ({ runs, calls }) => {
      const { status, generation = 0 } = runs.find(({ runId }) => runId === 'r');
      const jobs = jobsOf(calls, 'work');
      expect(jobs).toEqual(JOBS.filter((job) => jobs.includes(job)));
      const own = jobsOf(calls, 'reserve').filter((round) => round === `${generation + 1}`);
      expect(jobsOf(calls, 'release')).toEqual(status === 'cancelled' ? own : []);
      expect(status).not.toBe('failed');
    }),
  60_000,
);
