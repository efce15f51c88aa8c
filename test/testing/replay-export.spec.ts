import { afterEach, expect, test } from '@jest/globals';
import { BusinessException } from 'bareflow';
import { replay } from 'bareflow/testing';
import { HOUR, startInspected } from '../inspect/support.js';
import { EXPENSE_FLOW } from '../support/expense-flow.js';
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

/** Starts a durable run of each of many random flows, and cancels some. */
async function startRandomRuns(options) {
  const cases = Array.from({ length: SEEDS }, (_each, seed) => {
    const { flows, input, stepsByName } = randomFlows(seed, { depth: 2, ...options });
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
  return cases;
}

/** Replays each run's export on its own flow. Gives the false alarms, and the statuses and marks met. */
async function replayAll(cases, adapt = (exported) => exported) {
  const [falseAlarms, seen] = [[], new Set()];
  for (const { runId, flow, flows } of cases) {
    const exported = await app.recording(runId);
    seen.add(exported.status);
    for (const { kind } of exported.marks) seen.add(kind);
    const { matches, compared, difference } = await replay(adapt(exported), flow, { flows });
    if (matches && compared === exported.trace.entries.length) continue;
    falseAlarms.push(`${runId} ${exported.status}: ${difference?.message}`);
  }
  return { falseAlarms, seen: [...seen] };
}
const matchingWith = (...seen) => ({ falseAlarms: [], seen: expect.arrayContaining(seen) });

test.each([
  ['flow', {}],
  ['flow with races and handlers', { processKeys: true }],
])(
  'an unchanged %s matches the exports of its runs, with their order and without',
  async (_name, options) => {
    const cases = await startRandomRuns(options);
    const expected = matchingWith('cancel', 'deadline', 'delay', 'undoing');
    expect(await replayAll(cases)).toEqual(expected);
    expect(await replayAll(cases, withoutOrder)).toEqual(expected);
  },
  120_000,
);

test('an unchanged flow matches its runs while they are parked, and after a retry or a cancel', async () => {
  const cases = await startRandomRuns({ processKeys: true, parks: true });
  expect(await replayAll(cases)).toEqual(matchingWith('parked'));
  for (const round of [1, 2, 3]) {
    for (const { runId } of cases) {
      const { can } = await app.detail(runId);
      if (can.retry && chance(runId, round) < 0.7) await app.runs.retry(runId);
      else if (can.cancel) await app.runs.cancel(runId);
      else if (can.retryCompensation) await app.runs.retryCompensation(runId);
    }
    await app.advance(HOUR);
    expect(await replayAll(cases)).toEqual(matchingWith('retry', 'park'));
  }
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

test('the export of a race between signals matches, and shows an edit to the winner only', async () => {
  app = await startInspected([EXPENSE_FLOW], () => ({ invoke: () => ({}) }));
  await app.runs.start('expense', { amount: 600 }, { runId: 'r' });
  await app.runs.signal('r', 'reject');
  await app.runs.signal('r', 'approve', { by: 'ann' });
  await app.settle();
  const exported = await app.recording('r');
  const withThen = (index, step) => {
    const edited = structuredClone(EXPENSE_FLOW);
    edited.steps[1].race[index].then = [step];
    return edited;
  };

  expect(await replay(exported, EXPENSE_FLOW)).toEqual({ matches: true, compared: 6 });
  expect((await replay(exported, withThen(0, call('thank')))).matches).toBe(true);
  const { difference } = await replay(
    exported,
    withThen(1, { name: 'refuse', fail: { code: 'NO' } }),
  );
  expect(difference.message).toBe(
    `Step "review/refuse": the error's code was "REJECTED", and is now "NO"`,
  );
});

test('the export of a parked run shows an edit before the place where it stands', async () => {
  const flowWith = (...steps) => ({ name: 'main', steps, catch: [{ park: true }] });
  const invoke = (_module, operation) => {
    if (operation === 'pay') throw new BusinessException('No');
  };
  app = await startInspected([flowWith(call('a'), call('b'), call('pay'))], () => ({ invoke }));
  await app.runs.start('main', {}, { runId: 'r' });
  await app.settle();
  const exported = await app.recording('r');
  const differenceOf = async (...names) =>
    (await replay(exported, flowWith(...names.map((name) => call(name))))).difference;

  expect(exported.status).toBe('parked');
  expect(await differenceOf('a', 'b', 'pay', 'later')).toBeUndefined();
  expect(await differenceOf('b', 'a', 'pay')).toMatchObject({ kind: 'order', path: 'b' });
  expect(await differenceOf('a', 'new', 'b', 'pay')).toMatchObject({ kind: 'new', path: 'new' });
});
