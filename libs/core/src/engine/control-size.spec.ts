import { describe, expect, test } from '@jest/globals';
import { call, CONTINUE, run, undo } from '../../../../test/support/scenario.js';
import { ManualClock } from '../../../testing/src/manual-clock.js';
import { FlowEngine } from '../../../platform/src/index.js';

const range = (length) => Array.from({ length }, (_, index) => index);
const echo = { invoke: (_module, _operation, input) => input };

describe('a repeat of 100,000 steps that never wait', () => {
  const spin = (body, rest = {}) => ({
    name: 'spin',
    steps: [{ name: 'r', repeat: { while: true, maxIterations: 100_000, steps: [body] } }],
    ...rest,
  });
  const bodies = [
    ['calls', call('a')],
    ['skipped steps', call('a', {}, { when: false })],
    ['empty loops', { name: 'a', forEach: { items: [], steps: [call('b')] } }],
  ];

  test.each(bodies)('of %s lets a timer through, which cancels it', async (_, body) => {
    const controller = new AbortController();
    setTimeout(() => controller.abort());
    const engine = new FlowEngine({ invoker: echo, clock: new ManualClock() });
    const running = engine.execute(spin(body), {}, { signal: controller.signal });
    await expect(running).rejects.toMatchObject({ code: 'CANCELLED' });
  });

  test.each(bodies)('of %s is timed out', async (_, body) => {
    const clock = new ManualClock();
    const running = new FlowEngine({ invoker: echo, clock }).execute(
      spin(body, { timeoutMillis: 5 }),
    );
    void clock.advance(5);
    await expect(running).rejects.toMatchObject({ code: 'FLOW_TIMEOUT' });
  });

  test('meets its deadline even before the timer can fire', async () => {
    let calls = 0;
    const clock = { now: () => calls, sleep: () => new Promise(() => {}) };
    const engine = new FlowEngine({ invoker: { invoke: () => ({ calls: ++calls }) }, clock });
    const running = engine.execute(spin(call('a'), { timeoutMillis: 7 }));
    await expect(running).rejects.toMatchObject({ code: 'FLOW_TIMEOUT' });
    expect(calls).toBe(7);
  });
});

test.each([1, 100_000])('forEach takes 100,000 items, %d at a time', async (concurrency) => {
  const steps = [call('a', { n: '${item}' }, { output: { n: '${n}' } })];
  const forEach = { items: '${items}', concurrency, steps, collect: { all: '${n}' } };
  const items = range(100_000);
  const engine = new FlowEngine({ invoker: echo });
  const { context, trace } = await engine.execute(
    { name: 'f', steps: [{ name: 'f', forEach }] },
    { items },
  );
  expect(context.all.join()).toBe(items.join());
  expect(trace.entries.at(-1).beforeContext.item).toBe(99_999);
});

test('a step does not pay for each deadline that is pending', async () => {
  const manual = new ManualClock();
  let readings = 0;
  const clock = { now: () => (readings++, 0), sleep: (ms, signal) => manual.sleep(ms, signal) };
  const sub = { name: 'sub', timeoutMillis: 1000, steps: [call('a'), call('b')] };
  const forEach = { items: range(1000), concurrency: 1000, steps: [{ name: 's', flow: 'sub' }] };
  const engine = new FlowEngine({ invoker: echo, clock, flows: { resolve: () => sub } });
  await engine.execute({ name: 'f', steps: [{ name: 'f', forEach }] });
  expect(readings).toBeLessThan(50 * 1000);
});

test('10,000 steps each add a key', async () => {
  const steps = range(10_000).map((n) => call(`s${n}`, { n }, { output: { [`k${n}`]: '${n}' } }));
  const { context, trace } = await new FlowEngine({ invoker: echo }).execute({ name: 'f', steps });
  expect(Object.keys(context)).toHaveLength(10_000);
  expect(Object.keys(trace.entries[5000].beforeContext)).toHaveLength(5000);
});

describe('limits', () => {
  const nest = (levels, step) =>
    range(levels).reduce((inner, level) => ({ name: `g${level}`, steps: [inner] }), step);

  test('steps in a flow', async () => {
    const { error } = await run(range(10_001).map((n) => call(`s${n}`)));
    expect(error.message).toContain('10000 (option limits.maxSteps)');
  });

  test('nesting of blocks and sub-flows together', async () => {
    const options = { flows: [{ name: 'sub', steps: [nest(16, call('a'))] }] };
    const sub = { name: 'f', flow: 'sub' };
    for (const step of [nest(32, call('a')), nest(15, sub)]) {
      expect((await run([step], {}, options)).status).toBe('completed');
    }
    for (const step of [nest(33, call('a')), nest(16, sub)]) {
      expect((await run([step], {}, options)).error.message).toContain(
        '32 (option limits.maxNesting)',
      );
    }
  });

  test('nesting of a value, also one that grows in a loop', async () => {
    const deep = range(300).reduce((inner) => ({ inner }), {});
    expect((await run([call('a')], { deep })).error.message).toContain('limits.maxValueDepth');
    const steps = [call('a', {}, { output: { x: ['${context:x}'] } })];
    const repeat = { while: true, maxIterations: 300, steps };
    const { error } = await run({ evaluator: 'path', steps: [{ name: 'r', repeat }] });
    expect(error.message).toContain('limits.maxValueDepth');
  });

  test('trace entries: no onError catches it, and undoing goes past it', async () => {
    const forEach = { items: range(9), steps: [call('a', {}, undo())] };
    const limits = { maxTraceEntries: 3 };
    const { error, started, undone } = await run(
      [{ name: 'f', forEach, ...CONTINUE }],
      {},
      { limits },
    );
    expect(error.message).toContain('3 (option limits.maxTraceEntries)');
    expect([started.length, undone.length]).toEqual([3, 3]);
  });
});
