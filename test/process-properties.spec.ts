import { expect, it } from '@jest/globals';
import { FlowEngine } from '../libs/platform/src/index.js';
import { ManualClock } from '../libs/testing/src/manual-clock.js';
import { chance, randomFlows, randomWorld } from './support/random-flows.js';
import { brokenRules, newTally } from './support/process-rules.js';

const SEEDS = Number(process.env.SEEDS ?? 400);

async function play(seed) {
  const generated = randomFlows(seed, { processKeys: true, depth: 2 + (seed % 2) });
  // Where many calls fail, more steps commit, or few runs would have one in doubt.
  for (const step of seed % 3 === 2 ? generated.stepsByName.values() : [])
    if (!step.compensate && chance(seed, step.name) < 0.7) step.commit = true;
  const clock = new ManualClock();
  const { calls, invoker } = randomWorld(clock, {
    seed,
    failureRate: [0, 0.1, 0.3][seed % 3],
    processKeys: true,
  });
  const flows = { resolve: (name) => generated.flows.find((each) => each.name === name) };
  const controller = new AbortController();
  if (seed % 5 < 2) void clock.sleep(chance(seed, 'cancel') * 150).then(() => controller.abort());
  const ended = new FlowEngine({ invoker, clock, flows })
    .execute(generated.flow, generated.input, { runId: 'r', signal: controller.signal })
    .catch((error) => error.result ?? Promise.reject(error));
  await clock.advance(1e6);
  return { ...generated, calls, result: await ended, pending: clock.pending };
}

it('random flows keep the rules of finally, commit and race, and leave no timer', async () => {
  const tally = newTally();
  for (let seed = 0; seed < SEEDS; seed++) {
    const run = await play(seed);
    expect({ seed, broken: brokenRules(run, tally), timers: run.pending }).toEqual({
      seed,
      broken: [],
      timers: 0,
    });
  }
  expect(Object.entries(tally).filter(([, count]) => count < SEEDS / 40)).toEqual([]);
}, 300_000);

it.each([
  ['finally', (step) => (step.finally = [{ name: 'unwritten' }])],
  ['commit', (step) => (step.commit = true)],
])('is a check that notices a run that ignores %s', async (key, pretend) => {
  const broken = [];
  for (let seed = 0; seed < 30; seed++) {
    const run = await play(seed);
    for (const step of run.stepsByName.values()) if (!step[key]) pretend(step);
    broken.push(...brokenRules(run, newTally()));
  }
  expect(broken.some((text) => text.startsWith(key))).toBe(true);
});
