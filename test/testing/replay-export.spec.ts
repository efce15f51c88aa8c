import { afterEach, expect, test } from '@jest/globals';
import { BusinessException } from 'bareflow';
import { replay } from 'bareflow/testing';
import { HOUR, startInspected } from '../inspect/support.js';
import { chance, randomFlows, randomWorld } from '../support/random-flows.js';

const SEEDS = Number(process.env.REPLAY_SEEDS ?? 40);
const call = (name, rest = {}) => ({ name, module: 'm', operation: name, ...rest });
const asJson = (value) => JSON.parse(JSON.stringify(value));

/** What version 0.1.0 exported of the same run. */
function withoutOrder({ marks: _marks, trace, ...rest }) {
  const entries = trace.entries.map(({ seq: _s, decision: _d, effect: _e, ...entry }) => entry);
  return { ...rest, trace: { entries } };
}

let app;
afterEach(() => app.close());

test('an unchanged flow matches the exports of its runs, with their order and without', async () => {
  const cases = Array.from({ length: SEEDS }, (_each, seed) => {
    const { flows, input, stepsByName } = randomFlows(seed, { depth: 2 });
    for (const flow of flows) flow.name += `-${seed}`;
    for (const step of stepsByName.values()) if (step.flow) step.flow += `-${seed}`;
    return { runId: String(seed), flows, flow: flows.at(-1), input };
  });
  app = await startInspected(
    cases.flatMap(({ flows }) => flows),
    (clock) => ({
      invoke: (...given) =>
        randomWorld(clock, { seed: Number(given[3].runId), failureRate: 0.25 }).invoker.invoke(
          ...given,
        ),
    }),
  );
  for (const { runId, flow, input } of cases) {
    await app.runs.start(flow.name, input, { runId });
    if (chance(runId, 'cancels') > 0.3) continue;
    const cancel = () => app.runs.cancel(runId);
    app.clock
      .sleep(Math.floor(chance(runId) * 100))
      .then(cancel)
      .catch(Boolean);
  }
  await app.advance(HOUR);

  const marks = new Set();
  for (const { runId, flow, flows } of cases) {
    const exported = asJson(await app.recording(runId));
    for (const { kind } of exported.marks) marks.add(kind);
    const whole = { runId, matches: true, compared: exported.trace.entries.length };
    expect({ runId, ...(await replay(exported, flow, { flows })) }).toEqual(whole);
    expect({ runId, ...(await replay(withoutOrder(exported), flow, { flows })) }).toEqual(whole);
  }
  expect([...marks]).toEqual(expect.arrayContaining(['cancel', 'deadline', 'delay', 'undoing']));
}, 120_000);

test('the export of a retried run matches, and still shows an edit', async () => {
  const flow = { name: 'main', steps: [call('book'), call('pay', { input: { cents: 5 } })] };
  const errors = [new BusinessException('No')];
  const invoke = (_module, operation) => {
    if (operation === 'pay' && errors.length > 0) throw errors.shift();
    return {};
  };
  app = await startInspected([flow], () => ({ invoke }));
  await app.runs.start('main', {}, { runId: 'r' });
  await app.advance(HOUR);
  await app.runs.retry('r');
  await app.advance(HOUR);
  const exported = asJson(await app.recording('r'));

  expect(await replay(exported, flow)).toEqual({ matches: true, compared: 3 });
  const edited = { ...flow, steps: [call('book'), call('pay', { input: { cents: 6 } })] };
  expect((await replay(exported, edited)).difference).toMatchObject({ kind: 'input', path: 'pay' });
  const swapped = { ...flow, steps: flow.steps.toReversed() };
  expect((await replay(exported, swapped)).difference).toMatchObject({ kind: 'order' });
});
