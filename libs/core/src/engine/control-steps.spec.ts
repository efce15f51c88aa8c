import { describe, expect, jest, test } from '@jest/globals';
import {
  call,
  CONTINUE,
  fails,
  run,
  sets,
  start,
  undo,
} from '../../../../test/support/scenario.js';
import { systemClock } from '../../../platform/src/internal.js';

const DAY = 86_400_000;

describe('when and unless', () => {
  test.each([
    [{ when: '${yes}' }, true],
    [{ when: '${no}' }, false],
    [{ when: '${absent}' }, false],
    [{ unless: '${yes}' }, false],
    [{ unless: '${absent}' }, true],
    [{ when: '${yes}', unless: '${yes}' }, false],
  ])('%j runs the step: %s', async (guard, runs) => {
    const { calls } = await run([call('a', {}, guard)], { yes: true, no: false });
    expect(calls).toHaveLength(Number(runs));
  });

  test('a skipped step leaves an entry that is not an attempt', async () => {
    const { entries, events, trace } = await run([{ name: 'g', when: '${x}', steps: [call('a')] }]);
    expect(entries).toMatchObject([{ path: 'g', skipped: true, attempt: 0 }]);
    expect(events.map(({ type }) => type)).toEqual(['FlowStart', 'StepSkipped', 'FlowEnd']);
    expect(trace.getTotalAttempts()).toBe(0);
  });

  test('a wrong value goes to onError without a call', async () => {
    const { status, started } = await run([call('a', {}, { when: '${x}', ...CONTINUE })], { x: 1 });
    expect([status, started]).toEqual(['completed', []]);
  });
});

test.each([
  [call('s', {}, { when: '${x}' }), 'yes', 'the text "yes"', 'true, false or null'],
  [call('s', {}, { unless: '${x}' }), 0, 'the number 0', 'true, false or null'],
  [{ sleep: { millis: '${x}' } }, 'soon', 'the text "soon"', 'a number of milliseconds'],
  [{ sleep: { millis: '${x}' } }, -1, 'the number -1', '0 or more'],
  [{ sleep: { millis: '${x}' } }, NaN, 'the number NaN', '0 or more'],
  [{ sleep: { millis: '${x}' } }, null, 'gave null', '0 or more'],
  [{ sleep: { until: '${x}' } }, '2030-01-01T09:00', '"2030-01-01T09:00"', 'with a zone'],
  [{ sleep: { until: '${x}' } }, '2030-02-30T09:00Z', '"2030-02-30T09:00Z"', 'ISO 8601'],
  [{ forEach: { items: '${x}', steps: [call('a')] } }, { k: 1 }, 'a map with "k"', 'a list'],
  [{ forEach: { items: '${x}', steps: [call('a')] } }, null, 'gave null', 'a list'],
  [{ switch: { value: '${x}', cases: { a: [], b: [] } } }, 'toString', '"toString"', '(a, b)'],
  [{ switch: { value: '${x}', cases: {}, default: [] } }, [1], 'gave a list', 'text, a number'],
  [
    { repeat: { while: '${x}', maxIterations: 2, steps: [call('a')] } },
    'more',
    'the text "more"',
    'true, false or null',
  ],
])('%j with %j names the step, the value and what is accepted', async (step, x, ...parts) => {
  const { error, entries } = await run([{ name: 'g', steps: [{ name: 's', ...step }] }], { x });
  expect(error.cause.kind).toBe('stepExecution');
  for (const part of ['Step "g/s"', ...parts]) expect(error.message).toContain(part);
  expect(entries.at(-1)).toMatchObject({ path: 'g/s', error: error.cause });
});

describe('timeouts', () => {
  test.each([undefined, 'system'])('each attempt has its own, late end: %s', async (fail) => {
    const rules = { timeoutMillis: 10, retry: { maxAttempts: 2 }, output: { ms: '${ms}' } };
    const { error, started, calls, context, at } = await run([call('a', { ms: 15, fail }, rules)]);
    expect(error.cause).toMatchObject({ kind: 'system', code: 'TIMEOUT' });
    expect([started, context, at]).toEqual([['a@0', 'a@10'], {}, 20]);
    expect(calls.map(({ signal }) => signal.reason.code)).toEqual(['TIMEOUT', 'TIMEOUT']);
  });

  test('a call that answers in time is not aborted', async () => {
    const { calls, status } = await run([call('a', { ms: 9 }, { timeoutMillis: 10 })]);
    expect([status, calls[0].signal.aborted]).toEqual(['completed', false]);
  });

  test("no onError catches the flow's deadline, and the run is undone", async () => {
    const hang = call('b', { ms: 99, heed: true }, { retry: { maxAttempts: 3 }, ...CONTINUE });
    const steps = [call('a', {}, undo({ ms: 70 })), { name: 'g', steps: [hang], ...CONTINUE }];
    const result = await run({ timeoutMillis: 50, steps: [...steps, call('c')], ...CONTINUE });
    expect(result).toMatchObject({ status: 'failed', error: { code: 'FLOW_TIMEOUT' }, at: 120 });
    expect(result).toMatchObject({ started: ['a@0', 'g/b@0'], undone: ['a@50'] });
    expect(result.compensationErrors).toEqual([]);
  });
});

describe('backoff', () => {
  const delays = async (retry, runId?) => {
    const { calls } = await run([call('a', { fail: 'system' }, { retry })], {}, { runId });
    return calls.slice(1).map(({ at }, index) => at - calls[index].at);
  };

  test('grows by multiplier up to maxDelayMillis', async () => {
    const retry = { maxAttempts: 5, delayMillis: 100, multiplier: 3, maxDelayMillis: 1000 };
    expect(await delays(retry)).toEqual([100, 300, 900, 1000]);
  });

  test('jitter only shortens, and repeats for a run id', async () => {
    const retry = { maxAttempts: 30, delayMillis: 1000, jitter: 0.25 };
    const first = await delays(retry, 'one');
    expect(first.filter((delay) => delay < 750 || delay > 1000)).toEqual([]);
    expect(new Set(first).size).toBeGreaterThan(15);
    expect(await delays(retry, 'one')).toEqual(first);
    expect(await delays(retry, 'two')).not.toEqual(first);
  });
});

describe('sleep', () => {
  test.each([
    [{ millis: 40 }, null, 40],
    [{ millis: '${x}' }, 0, 0],
    [{ until: '${x}' }, new Date(70), 70],
    [{ until: '${x}' }, 80, 80],
    [{ until: '1970-01-01T01:00:01+01:00' }, null, 1000],
    [{ until: '1960-01-01T00:00Z' }, null, 0],
  ])('%j with %j ends at %d', async (sleep, x, end) => {
    expect((await run([{ name: 'z', sleep }, call('a')], { x })).started).toEqual([`a@${end}`]);
  });

  test.each([
    ['sleep', [{ name: 'z', sleep: { millis: 40 * DAY } }]],
    ['step timeout', [call('a', { hang: true }, { timeoutMillis: 40 * DAY })]],
    ['deadline', { timeoutMillis: 40 * DAY, steps: [call('a', { hang: true })] }],
    [
      'retry delay',
      [call('a', { fail: ['system'] }, { retry: { maxAttempts: 2, delayMillis: 40 * DAY } })],
    ],
  ])('a %s of 40 days does not fire early on the system clock', async (_, flow) => {
    jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick'] });
    try {
      const { ended, clock } = start(flow, {}, { clock: systemClock });
      const onEnd = jest.fn();
      void ended.then(onEnd);
      await clock.advance(0);
      await jest.advanceTimersByTimeAsync(40 * DAY - 1);
      await clock.advance(0);
      expect(onEnd).not.toHaveBeenCalled();
      await jest.advanceTimersByTimeAsync(1);
      await ended;
      expect(jest.getTimerCount()).toBe(0);
    } finally {
      jest.useRealTimers();
    }
  });
});

describe('the flow', () => {
  test('output reads the final context, and is empty unless the run completes', async () => {
    const output = { total: '${n}' };
    expect((await run({ output, steps: [sets('a', { n: 2 })] })).output).toEqual({ total: 2 });
    expect((await run({ output, steps: [sets('a', { n: 2 }), fails('b')] })).output).toEqual({});
  });

  test('evaluator names a registered evaluator', async () => {
    const fixed = { evaluateInput: () => ({ n: 7 }), evaluateOutput: () => ({}) };
    const options = { evaluators: { fixed } };
    const { calls } = await run({ evaluator: 'fixed', steps: [call('a', { n: 1 })] }, {}, options);
    expect(calls[0].input).toEqual({ n: 7 });
    const { error } = await run({ evaluator: 'fixd', steps: [call('a')] }, {}, options);
    expect(error.message).toMatch(/no evaluator named "fixd".*"fixed"/s);
  });

  const wait = { name: 'w', when: false, waitFor: { signal: 'go' } };
  test.each([[wait], [{ name: 'g', parallel: [wait] }], [{ name: 'f', flow: 'sub' }]])(
    'waitFor is refused before the first step: %j',
    async (step) => {
      const flows = [{ name: 'sub', steps: [wait] }];
      const { error, events } = await run([call('a'), step], {}, { flows });
      expect(error.diagnostics).toMatchObject([{ code: 'durable-only' }]);
      expect(error.message).toContain('Step "w"');
      expect(events).toEqual([]);
    },
  );
});

describe('the call', () => {
  const keys = ({ calls }) => calls.map((each) => each.idempotencyKey);

  test('says where it is', async () => {
    const { calls } = await run([{ name: 'g', forEach: { items: [1], steps: [call('a')] } }]);
    const place = { runId: 'run', flowName: 'main', stepName: 'a', path: 'g[0]/a', attempt: 1 };
    expect(calls).toMatchObject([place]);
  });

  test('its key has one length and differs for every place, flow and run', async () => {
    const steps = [
      { name: 'g', forEach: { items: [1, 2], steps: [call('a')] } },
      call('g[0]/a'),
      call('x'.repeat(500)),
    ];
    const first = keys(await run(steps));
    expect(keys(await run(steps))).toEqual(first);
    const others = [await run(steps, {}, { runId: 'two' }), await run({ name: 'other', steps })];
    const all = [...first, ...others.flatMap(keys)];
    expect(new Set(all).size).toBe(12);
    expect(new Set(all.map((key) => key.length)).size).toBe(1);
  });

  test('its key changes only after a business error', async () => {
    const rules = { retry: { maxAttempts: 3 }, onError: { action: 'RETRY' } };
    const [one, two, three] = keys(await run([call('a', { fail: ['system', 'business'] }, rules)]));
    expect(two).toBe(one);
    expect(three).not.toBe(one);
  });
});
