import { describe, expect, it } from '@jest/globals';
import { breakDown, DAY, gate, refuse, scene, step, undoneBy, until, waitFor } from './scene.js';

const notRetryable = (text) => ({ code: 'NOT_RETRYABLE', message: expect.stringMatching(text) });
const failsOnce = (_, { attempt }) => (attempt === 1 ? breakDown() : {});

describe('retry', () => {
  it('gives a fresh deadline', async () => {
    const { open, clock, made } = scene({ steps: [step('a'), waitFor('go')], timeoutMillis: DAY });
    const { start, reaches, runs, end } = await open();
    await start();
    for (let round = 0; round < 2; round++) {
      await reaches('waiting');
      await clock.advance(DAY);
      expect((await reaches('failed')).error.code).toBe('FLOW_TIMEOUT');
      await runs.retry('r');
    }
    await reaches('waiting');
    await clock.advance(DAY - 1);
    await runs.signal('r', 'go');
    expect((await end()).status).toBe('completed');
    expect(made()).toEqual(['a']);
  });

  it('gives a fresh deadline when the old one passed just as a step failed', async () => {
    const { open, clock, called } = scene({
      steps: [{ name: 'both', parallel: [step('slow'), step('a')] }],
      timeoutMillis: DAY,
    });
    const [answer, write] = [gate(), gate()];
    const a = (input, call) => answer.wait().then(() => failsOnce(input, call));
    const { start, runs, end, store, eventsOf } = await open({ ops: { a } });
    // While one write is held up, the failure and the deadline gather for the next.
    const real = store.append.bind(store);
    store.append = (...args) => write.wait().then(() => real(...args));
    await start();
    await called('a');
    answer.open();
    await until(() => eventsOf('SystemError').length > 0);
    await clock.advance(DAY);
    write.open();
    expect((await end()).error.cause.message).toBe('broke');
    await runs.retry('r');
    expect((await end()).status).toBe('completed');
  });

  it('gives all its attempts again to a sibling that was in a retry delay', async () => {
    const retry = { maxAttempts: 2, delayMillis: 500 };
    const { open, clock } = scene([{ name: 'both', parallel: [step('b', { retry }), step('a')] }]);
    const a = async (input, call) => {
      await until(() => eventsOf('RetryPolicyRetry').length > 0);
      return failsOnce(input, call);
    };
    const b = (_, { attempt }) => (attempt < 3 ? breakDown() : {});
    const { start, runs, end, eventsOf } = await open({ ops: { a, b } });
    await start();
    await end();
    await runs.retry('r');
    await until(async () => (await clock.advance(100), (await runs.get('r')).endedAt));
    expect((await end()).status).toBe('completed');
  });

  it('is refused once undoing has begun, after an unusable answer, and unless failed', async () => {
    const { open } = scene([step('a', { when: '${undo}', ...undoneBy('undoA') }), step('b')]);
    const b = (_, { runId }) => ({ undone: refuse, unusable: () => 5, done() {} })[runId]();
    const { start, end, runs } = await open({ ops: { b } });
    const reasons = { undone: /begun to undo/, unusable: /had its effect/, done: /is completed/ };
    for (const [runId, reason] of Object.entries(reasons)) {
      await start({ undo: runId === 'undone' }, { runId });
      await end(runId);
      await expect(runs.retry(runId)).rejects.toMatchObject(notRetryable(reason));
    }
    await expect(runs.cancel('done')).rejects.toMatchObject({ code: 'RUN_ENDED' });
    for (const method of ['retry', 'retryCompensation', 'cancel', 'result']) {
      await expect(runs[method]('x')).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
    }
    expect(await runs.get('x')).toBeUndefined();
  });

  it('takes a parked run on', async () => {
    const { open, made } = scene([step('a'), step('b')]);
    const lacking = await open({ ops: { b: null } });
    await lacking.start();
    await lacking.reaches('parked');
    await lacking.host.drain(0);
    await lacking.runs.retry('r');
    expect((await lacking.runs.get('r')).status).toBe('queued');
    await (await open()).end();
    expect(made()).toEqual(['a', 'b']);
  });
});

it('retryCompensation repeats only the undo calls that failed, under their keys', async () => {
  const { open, made, calls } = scene([
    step('a', undoneBy('undoA')),
    step('b', undoneBy('undoB')),
    step('c'),
  ]);
  const undoB = (_, { attempt }) => (attempt < 3 ? breakDown() : {});
  const { start, end, runs } = await open({ ops: { c: refuse, undoB } });
  await start();
  for (let round = 0; round < 2; round++) {
    await end();
    expect((await runs.get('r')).compensationErrors).toMatchObject([{ path: 'b' }]);
    await runs.retryCompensation('r');
  }
  expect(await end()).toMatchObject({ status: 'failed', compensationErrors: [] });
  expect(made().slice(3)).toEqual(['undoB', 'undoA', 'undoB', 'undoB']);
  expect(calls.at(-1).idempotencyKey).toBe(calls[3].idempotencyKey);
  await expect(runs.retryCompensation('r')).rejects.toMatchObject(notRetryable(/no compensation/));
});

it('list filters, and pages through runs of the same millisecond', async () => {
  const { open, clock } = scene([step('a')]);
  const subFlows = [{ name: 'other', steps: [waitFor('go')] }];
  const { runs, reaches } = await open({ subFlows });
  const begin = clock.now();
  for (const runId of 'abcdefg') {
    await runs.start(runId < 'f' ? 'main' : 'other', {}, { runId });
    await reaches(runId < 'f' ? 'completed' : 'waiting', runId);
    if (runId === 'c') await clock.advance(10);
  }
  async function pages(filter, cursor?) {
    const page = await runs.list({ limit: 2, ...filter, cursor });
    const ids = page.runs.map(({ runId }) => runId).join('');
    return page.nextCursor ? `${ids} ${await pages(filter, page.nextCursor)}` : ids;
  }
  expect(await pages({})).toBe('gf ed cb a');
  expect(await pages({ flowName: 'other' })).toBe('gf');
  expect(await pages({ status: ['completed', 'failed'], from: begin + 10 })).toBe('ed');
  expect(await pages({ to: new Date(begin + 10) })).toBe('cb a');
  for (const bad of [{ limit: 201 }, { status: 'done' }, { cursor: '?' }, { flow: 'main' }]) {
    await expect(runs.list(bad)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  }
});

it('retention deletes only runs that ended long enough ago, and frees their ids', async () => {
  const { open, clock } = scene([waitFor('go', { when: '${wait}' })]);
  const { start, reaches, runs, end } = await open({ retentionMillis: DAY });
  await start({ wait: true }, { runId: 'waiting' });
  await start();
  await end();
  await clock.advance(DAY / 2);
  await start({}, { runId: 'recent' });
  await end('recent');
  await clock.advance(DAY / 2 + 1);
  await reaches(undefined);
  expect((await runs.list()).runs.map(({ runId }) => runId)).toEqual(['recent', 'waiting']);
  await start({ another: 'input' });
  expect((await end()).context).toEqual({ another: 'input' });
});

it('storeExecuted keeps an executed run to be read, but not retried', async () => {
  const steps = [
    step('a', { input: { n: 1 }, output: { n: '${n}' }, ...undoneBy('undoA') }),
    step('b'),
  ];
  const { open } = scene(steps, { ops: { b: refuse, undoA: breakDown } });
  const execute = ({ engine }, runId) =>
    engine.execute({ name: 'main', steps }, { at: new Date(5) }, { runId }).catch((error) => error);
  await execute(await open(), 'unstored');
  const storing = await open({ storeExecuted: true });
  const live = await execute(storing, 'r');
  await storing.host.close();

  const { runs } = await open();
  expect((await runs.list()).runs).toMatchObject([{ runId: 'r', error: { code: 'NO' } }]);
  const read = await runs.result('r').catch((error) => error);
  expect(read.message).toBe(live.message);
  expect(read.result.toJSON()).toEqual(live.result.toJSON());
  await expect(runs.retry('r')).rejects.toMatchObject(notRetryable(/execute/));
});

it('result stops waiting on its signal, and at shutdown', async () => {
  const { start, runs, host, reaches } = await scene([waitFor('go')]).open();
  await start();
  await reaches('waiting');
  const left = runs.result('r').catch((error) => error);
  const controller = new AbortController();
  const aborted = runs.result('r', { signal: controller.signal }).catch((error) => error);
  controller.abort('enough');
  expect(await aborted).toBe('enough');
  await host.close();
  expect((await left).code).toBe('SHUT_DOWN');
});
