import { getEventListeners } from 'node:events';
import { expect, test } from '@jest/globals';
import { FlowEngine } from '../libs/platform/src/index.js';
import { ManualClock } from '../libs/testing/src/manual-clock.js';
import { chance, randomFlows, randomWorld } from './support/random-flows.js';

const SEEDS = Number(process.env.FLOW_SEEDS ?? 150);

async function play(seed, { timeouts = true, cancel = false, ...world } = {}) {
  const { flow, flows, input, stepsByName } = randomFlows(seed, { timeouts });
  const clock = new ManualClock();
  const controller = new AbortController();
  const events = [];
  const late = [];
  let ending = false;
  const onCall = ({ path, undoes }) => {
    if (!undoes && (ending || controller.signal.aborted)) late.push(path);
  };
  const { calls, invoker } = randomWorld(clock, { seed, onCall, ...world });

  // Half of the cancellations come from outside at some time, half from a listener at some event.
  const byEvent = cancel && chance(seed, 'how') < 0.5;
  const moment = Math.floor(chance(seed, 'when') * 150);
  if (cancel && !byEvent) void clock.sleep(moment).then(() => controller.abort());
  const onEvent = (event) => {
    events.push(event);
    if (event.type === 'UnhandledError') ending = true;
    if (byEvent && event.sequence === moment) controller.abort();
  };
  let timers = 0;
  const sleep = (millis, signal) => {
    timers++;
    return clock.sleep(millis, signal).finally(() => timers--);
  };
  const engine = new FlowEngine({
    invoker,
    clock: { now: () => clock.now(), sleep },
    flows: { resolve: (name) => flows.find((each) => each.name === name) },
    listener: { onEvent },
  });
  const ended = engine
    .execute(flow, input, { runId: 'run', signal: controller.signal })
    .catch((error) => error.result ?? Promise.reject(error))
    .then((result) => {
      const listeners = getEventListeners(controller.signal, 'abort').length;
      return { result, leftOver: { timers, listeners } };
    });
  await clock.advance(1e7);
  return { ...(await ended), calls, events, late, stepsByName };
}

async function forSeeds(check) {
  for (let seed = 0; seed < SEEDS; seed++) {
    try {
      await check(seed);
    } catch (error) {
      error.message = `Seed ${seed}: ${error.message}`;
      throw error;
    }
  }
}

function checkUndoing({ result, calls, stepsByName }) {
  const { entries } = result.trace;
  const undos = calls.filter((each) => each.undoes && each.attempt === 1);
  expect(new Set(undos.map(({ path }) => path)).size).toBe(undos.length);
  const returned = calls.filter((each) => !each.undoes && each.returned && !each.timedOut);
  for (const call of returned) {
    if (result.status === 'completed' || !stepsByName.get(call.stepName).compensate) continue;
    const undo = undos.find(({ path }) => path === call.path);
    expect(undo).toMatchObject({ undoes: call.idempotencyKey, input: call.returned });
  }
  for (const undo of undos) {
    const { whenUnknown, retry } = stepsByName.get(undo.stepName).compensate;
    const attempts = entries.filter((each) => each.compensation && each.path === undo.path);
    expect(attempts.length).toBeLessThanOrEqual(retry?.maxAttempts ?? 1);
    expect(attempts.slice(0, -1).some((each) => each.isSuccess())).toBe(false);
    if (!whenUnknown) expect(returned.map(({ path }) => path)).toContain(undo.path);
    const forward = calls.filter((each) => !each.undoes && each.path === undo.path);
    expect(forward.map((each) => each.idempotencyKey)).toContain(undo.undoes);
    for (const each of forward) expect(each.ended).toBeLessThanOrEqual(undo.started);
  }
  if (result.status === 'completed' && entries.every((entry) => entry.isSuccess())) {
    // A sub-flow's deadline can strike between two steps, and so leave no failed entry.
    const subFlows = [...stepsByName.values()].filter((step) => step.flow);
    if (subFlows.length === 0) expect(undos).toEqual([]);
  }
  return undos.length;
}

function checkFinalSweep({ result, events }) {
  const failedAt = events.findIndex(({ type }) => type === 'UnhandledError');
  if (failedAt < 0) return;
  const sweep = events.slice(failedAt + 1, -1);
  const turns = sweep.map((_, index) => (index % 2 ? 'CompensationEnd' : 'CompensationStart'));
  expect(sweep.map(({ type }) => type)).toEqual(turns);
  const order = result.trace.entries.filter((each) => !each.compensation).map(({ path }) => path);
  const places = sweep.map(({ path }) => order.indexOf(path));
  expect(places).toEqual(places.toSorted((one, other) => other - one));
}

function checkConcurrency({ events, stepsByName }) {
  const loops = new Map();
  for (const { type, path, sequence } of events) {
    if (!type.startsWith('Step')) continue;
    for (const match of path.matchAll(/(s\d+)\[(\d+)\]/g)) {
      const limit = stepsByName.get(match[1]).forEach?.concurrency ?? 1;
      const key = path.slice(0, match.index) + match[1];
      if (!loops.has(key)) loops.set(key, { limit, items: [] });
      (loops.get(key).items[match[2]] ??= { from: sequence }).to = sequence;
    }
  }
  for (const { limit, items } of loops.values()) {
    const openAt = ({ from }) => items.filter((item) => item.from <= from && from <= item.to);
    for (const item of items.flat()) expect(openAt(item).length).toBeLessThanOrEqual(limit);
  }
}

function checkEvents({ events, result }) {
  const places = (wanted) =>
    events.filter(({ type }) => type === wanted).map(({ path, attempt }) => `${path}#${attempt}`);
  expect(places('StepEnd').sort()).toEqual(places('StepStart').sort());
  expect(places('CompensationEnd').sort()).toEqual(places('CompensationStart').sort());
  expect(events.filter(({ type }) => type.startsWith('Flow'))).toEqual([events[0], events.at(-1)]);
  expect(events.filter(({ entry }) => entry).length).toBe(result.trace.entries.length);
}

test.each([
  ['failures', { failureRate: 0.12 }, ['completed', 'failed']],
  ['cancellations', { failureRate: 0.05, cancel: true }, ['cancelled', 'completed', 'failed']],
])('random flows with %s end cleanly', async (_, options, expected) => {
  const statuses = new Set();
  let undone = 0;
  await forSeeds(async (seed) => {
    const played = await play(seed, options);
    statuses.add(played.result.status);
    undone += checkUndoing(played);
    checkFinalSweep(played);
    checkConcurrency(played);
    checkEvents(played);
    expect(played.late).toEqual([]);
    expect(played.leftOver).toEqual({ timers: 0, listeners: 0 });
  });
  expect([...statuses].sort()).toEqual(expected);
  expect(undone).toBeGreaterThan(SEEDS / 2);
});

test('without failures, nothing is undone and the finishing order changes nothing', async () => {
  const essence = ({ result: { status, context, output, trace }, calls }) => ({
    status,
    context: JSON.stringify(context),
    output,
    entries: trace.entries.map((each) => [each.path, each.evaluatedInput, each.mappedOutput]),
    keys: calls.map((each) => each.idempotencyKey).sort(),
  });
  const order = ({ calls }) => calls.map(({ path }) => path).join();
  let reordered = 0;
  await forSeeds(async (seed) => {
    const one = await play(seed, { timeouts: false, timingSeed: 'one' });
    const other = await play(seed, { timeouts: false, timingSeed: 'other' });
    expect(one.result.status).toBe('completed');
    expect(one.calls.filter((each) => each.undoes)).toEqual([]);
    expect(new Set(essence(one).keys).size).toBe(one.calls.length);
    expect(essence(other)).toEqual(essence(one));
    checkConcurrency(one);
    if (order(one) !== order(other)) reordered++;
  });
  expect(reordered).toBeGreaterThan(SEEDS / 10);
});

test('the same seed gives the same trace', () =>
  forSeeds(async (seed) => {
    if (seed % 5 !== 0) return;
    const trace = async () =>
      (await play(seed, { failureRate: 0.1 })).result.trace.entries.map((entry) => ({
        ...entry,
        error: entry.error?.message,
      }));
    expect(await trace()).toEqual(await trace());
  }));
