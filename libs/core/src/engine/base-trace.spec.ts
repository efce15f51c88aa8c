import { inspect } from 'node:util';
import { describe, expect, it, jest } from '@jest/globals';
import { answers, flow, harness, rejectionOf, step } from '../../../../test/support/harness.js';
import { ManualClock } from '../../../testing/src/index.js';
import { BusinessException, SystemException } from '../index.js';

const down = new SystemException('down');
const mapped = { input: { i: '${x}' }, output: { y: '${n}' } };

describe('the result', () => {
  it("holds the flow's output, and is untouched by description and metadata", async () => {
    const { run } = harness({ a: answers({ n: 2 }) });
    const plain = flow([step('a', mapped)], { output: { sum: '${y}', gone: '${z}', fixed: 1 } });
    const result = await run(plain, { x: 1 }, { runId: 'mine' });
    expect(result).toMatchObject({ runId: 'mine', flowName: 'f', status: 'completed' });
    expect(result.output).toEqual({ sum: 2, gone: null, fixed: 1 });
    const { trace, context, output } = result;
    const parts = [result, context, output, trace, trace.entries, trace.entries[0]];
    expect(parts.every(Object.isFrozen)).toBe(true);
    const noted = { ...plain, description: 'd', metadata: { x: '${x}' } };
    expect((await run(noted, { x: 1 }, { runId: 'mine' })).toJSON()).toEqual(result.toJSON());
    expect((await run(flow([step('a', mapped)]))).output).toEqual({});
  });

  it('records each attempt, with null for what it did not reach', async () => {
    const clock = new ManualClock(100);
    const answer = answers(down, { n: 2 });
    const { run } = harness({ a: () => clock.sleep(10).then(answer) }, { clock });
    const running = run(flow([step('a', { ...mapped, retry: { maxAttempts: 2 } })]), { x: 1 });
    await clock.advance(20);
    const { entries } = (await running).trace;
    const both = { stepName: 'a', path: 'a', beforeContext: { x: 1 }, evaluatedInput: { i: 1 } };
    expect(entries).toMatchObject([
      {
        ...both,
        attempt: 1,
        rawOutput: null,
        mappedOutput: null,
        error: down,
        startTime: 100,
        endTime: 110,
      },
      {
        ...both,
        attempt: 2,
        rawOutput: { n: 2 },
        mappedOutput: { y: 2 },
        error: null,
        endTime: 120,
      },
    ]);
    expect(entries.map((entry) => entry.isSuccess())).toEqual([false, true]);
  });

  it.each([
    [[{}], [true, true, false, 2]],
    [
      [down, {}],
      [false, true, true, 3],
    ],
    [[down], [false, false, true, 3]],
  ])('sums up a trace (%#)', async (script, expected) => {
    const last = step('b', { retry: { maxAttempts: 2 }, onError: { action: 'CONTINUE' } });
    const { trace } = await harness({ b: answers(...script) }).run(flow([step('a'), last]));
    const verdicts = [trace.isAllSuccessful(), trace.isFinallySuccessful(), trace.wasRetried()];
    expect([...verdicts, trace.getTotalAttempts()]).toEqual(expected);
  });

  it('turns into JSON and text whatever it holds', async () => {
    const cycle = { big: 1n };
    cycle.self = cycle;
    const error = new BusinessException('no', { details: cycle });
    error.cause = error;
    const { engine, events } = harness({ a: () => cycle, b: answers(error) });
    const failure = await rejectionOf(engine.execute(flow([step('a'), step('b')]), { big: 2n }));
    for (const part of [failure, failure.result, failure.result.trace, ...events]) {
      expect(JSON.parse(JSON.stringify(part))).toEqual(part.toJSON());
    }
    expect(failure.result.toJSON().trace.entries[1]).toMatchObject({
      beforeContext: { big: '2' },
      error: { kind: 'business', details: { big: '1', self: '[cycle]' }, cause: '[cycle]' },
    });
    expect(inspect(failure.result, { depth: 9 })).toContain('[not data: a cycle]');
  });

  it('stops showing contexts in the JSON of a long trace, but keeps them', async () => {
    const steps = Array.from({ length: 600 }, (_, n) => step(`s${n}`));
    const { trace } = await harness().run(flow(steps), { text: 'x'.repeat(1_000_000) });
    const { entries } = JSON.parse(JSON.stringify(trace));
    expect(entries[0].beforeContext.text).toHaveLength(1_000_000);
    expect(entries[599]).toMatchObject({ beforeContext: '[too large to show]', rawOutput: {} });
    expect(trace.entries[599].beforeContext.text).toHaveLength(1_000_000);
  });

  it('ends a run at maxTraceEntries', async () => {
    const { engine, calls } = harness({ a: answers(down) }, { limits: { maxTraceEntries: 3 } });
    const running = engine.execute(flow([step('a', { retry: { maxAttempts: 9 } })]));
    await expect(running).rejects.toThrow('the limit is 3 (option limits.maxTraceEntries)');
    expect(calls).toHaveLength(3);
  });
});

describe('events', () => {
  const BEGIN = 'StepStart InputEvaluationStart InputEvaluationEnd InvokeStart';
  const OUTPUT = 'OutputEvaluationStart OutputEvaluationEnd';
  const SUCCESS = `${BEGIN} InvokeEnd StepEnd`;
  const fallback = { onError: { action: 'CONTINUE', output: { y: 1 } } };

  it.each([
    [{}, { output: {} }, 'InvokeEnd StepEnd'],
    [{}, mapped, `InvokeEnd ${OUTPUT} StepEnd`],
    [new BusinessException('no'), mapped, 'BusinessError StepEnd UnhandledError'],
    [new Error('x'), {}, 'StepExecutionError StepEnd UnhandledError'],
    [down, { onError: { action: 'CONTINUE', output: {} } }, 'SystemError StepEnd'],
    [down, fallback, `SystemError ${OUTPUT} StepEnd`],
    [
      down,
      { retry: { maxAttempts: 2 }, ...fallback },
      `SystemError StepEnd RetryPolicyRetry ${SUCCESS}`,
    ],
    [down, { onError: { action: 'RETRY' } }, `SystemError StepEnd OnErrorRetry ${SUCCESS}`],
  ])('come in order (%#)', async (first, keys, rest) => {
    const { run, types } = harness({ a: answers(first, {}) });
    await run(flow([step('a', keys)]));
    expect(types().join(' ')).toBe(`FlowStart ${BEGIN} ${rest} FlowEnd`);
  });

  it('are frozen, numbered, and carry what each phase produced', async () => {
    const { run, events } = harness({ a: answers({ n: 2 }) });
    const { trace } = await run(flow([step('a', mapped)]), { x: 1 });
    const ofStep = { stepName: 'a', path: 'a', module: 'm', operation: 'a', attempt: 1 };
    for (const [index, event] of events.entries()) {
      expect(Object.isFrozen(event)).toBe(true);
      expect(event).toMatchObject({
        runId: 'run-1',
        flowName: 'f',
        sequence: index + 1,
        timestamp: 1000,
      });
      if (!event.type.startsWith('Flow')) expect(event).toMatchObject(ofStep);
    }
    const ends = events.filter(({ type }) => type.endsWith('End'));
    expect(ends.map(({ startTime }) => startTime)).toEqual([1000, 1000, 1000, 1000, 1000]);
    const produced = [
      { evaluatedInput: { i: 1 } },
      { rawOutput: { n: 2 } },
      { mappedOutput: { y: 2 } },
    ];
    expect(ends).toMatchObject([...produced, {}, { status: 'completed' }]);
    expect(ends[3].entry).toBe(trace.entries[0]);
    expect(ends[4].trace).toBe(trace);
  });

  it.each([
    ['throw', answers(down)],
    ['rejection', () => Promise.reject(down)],
  ])("hand a listener's %s to onListenerError, which may fail too", async (_, onEvent) => {
    const onListenerError = jest.fn(answers(new Error('again')));
    const { run } = harness({}, { listener: { onEvent }, onListenerError });
    expect((await run(flow([step('a')]))).status).toBe('completed');
    expect(onListenerError).toHaveBeenCalledTimes(8);
    expect(onListenerError.mock.calls[0]).toMatchObject([down, { type: 'FlowStart' }]);
  });

  it('log nothing unasked', async () => {
    const spies = ['log', 'info', 'warn', 'error'].map((name) => jest.spyOn(console, name));
    const listener = { onEvent: answers(down) };
    await harness({ a: answers(down) }, { listener }).run(flow([step('a')]));
    expect(spies.flatMap((spy) => spy.mock.calls)).toEqual([]);
    jest.restoreAllMocks();
  });
});
