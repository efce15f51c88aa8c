import { describe, expect, test } from '@jest/globals';
import { call, CONTINUE, fails, run, sets, undo } from '../../../../test/support/scenario.js';

const group = (name, steps, rest = {}) => ({ name, steps, ...rest });

describe('steps', () => {
  test('share the context, and the group leaves no entry', async () => {
    const steps = [group('g', [sets('a', { x: 1 })]), call('b', { x: '${x}' })];
    const { paths, calls } = await run(steps);
    expect([paths, calls[1].input]).toEqual([['g/a', 'b'], { x: 1 }]);
  });

  test("the flow's onError is for leaves, not blocks", async () => {
    const stop = fails('b', 0, { onError: { action: 'STOP' } });
    const steps = [group('g', [fails('a'), stop]), call('c')];
    const { status, paths } = await run({ ...CONTINUE, steps });
    expect([status, paths]).toEqual(['failed', ['g/a', 'g/b']]);
  });

  test('an error travels outward, and each onError.output on its way is applied', async () => {
    const stop = { onError: { action: 'STOP', output: { code: '${errorCode}' } } };
    const inner = group('in', [fails('a'), call('b')], stop);
    const onError = { action: 'CONTINUE', output: { why: '${errorMessage}' } };
    const { context, paths } = await run([
      group('out', [inner, call('c')], { onError }),
      call('d'),
    ]);
    expect(context).toEqual({ code: 'NO', why: 'out/in/a said no' });
    expect(paths).toEqual(['out/in/a', 'out/in', 'out', 'd']);
  });

  test.each([
    { retry: { maxAttempts: 2 } },
    { timeoutMillis: 5 },
    { onError: { action: 'RETRY' } },
    undo(),
    { sleep: { millis: 1 } },
  ])('a block refuses %j', async (rest) => {
    const { error, calls } = await run([group('g', [call('a')], rest)]);
    expect([error.name, calls]).toEqual(['FlowDefinitionException', []]);
  });
});

test.each([
  ['a', 'text'],
  [1, 'one'],
  ['1', 'one'],
  [true, 'yes'],
  [null, 'none'],
  ['constructor', 'other'],
])('switch on %j runs %s', async (x, name) => {
  const cases = { a: [call('text')], 1: [call('one')], true: [call('yes')], null: [call('none')] };
  const step = { name: 's', switch: { value: '${x}', cases, default: [call('other')] } };
  expect((await run([step], { x })).paths).toEqual([`s/${name}`]);
});

describe('repeat', () => {
  const ops = { count: ({ n }) => ({ n: n + 1, more: n + 1 < 3 }) };
  const output = { n: '${n}', more: '${more}' };
  const count = call('c', { n: '${n}' }, { operation: 'count', output });
  const loop = (maxIterations, n) =>
    run(
      [{ name: 'r', repeat: { while: '${more}', maxIterations, steps: [count] } }],
      { n },
      { ops },
    );

  test('runs once before it asks', async () => {
    expect((await loop(3, 9)).paths).toEqual(['r[0]/c']);
  });

  test('may use all of maxIterations, but not pass it', async () => {
    expect((await loop(3, 0)).paths).toEqual(['r[0]/c', 'r[1]/c', 'r[2]/c']);
    const { error, context } = await loop(2, 0);
    expect(error.cause).toMatchObject({ kind: 'stepExecution', code: 'MAX_ITERATIONS' });
    expect(context.n).toBe(2);
  });
});

describe('parallel', () => {
  test('branches are apart, and merge and are traced in written order', async () => {
    const slow = group('slow', [sets('a', { x: 'a', y: 'a' }, 20), call('b', { z: '${z}' })]);
    const parallel = [slow, sets('c', { x: 'c', z: 'c' }, 5), call('d')];
    const { context, paths, calls, events } = await run([{ name: 'p', parallel }], { y: 0, z: 0 });
    expect(context).toEqual({ x: 'c', y: 'a', z: 'c' });
    expect(calls.at(-1).input).toEqual({ z: 0 });
    expect(paths).toEqual(['p/slow/a', 'p/slow/b', 'p/c', 'p/d']);
    const ends = events.filter(({ type }) => type === 'StepEnd').map(({ stepName }) => stepName);
    expect(ends).toEqual(['d', 'c', 'a', 'b']);
  });

  test('a failure ends waits and retries, lets calls settle, and merges nothing', async () => {
    const parallel = [
      group('g', [sets('slow', { x: 1 }, 30), call('never')]),
      { name: 'nap', sleep: { millis: 500 }, ...CONTINUE },
      call('again', { fail: 'system' }, { retry: { maxAttempts: 2, delayMillis: 20 } }),
      fails('late', 25),
      fails('early', 10),
      sets('done', { y: 1 }),
    ];
    const { error, at, calls, context } = await run([{ name: 'p', parallel }]);
    expect([error.cause.message, at, context]).toEqual(['p/late said no', 30, {}]);
    expect(calls.map((each) => each.stepName)).toEqual(['slow', 'again', 'late', 'early', 'done']);
    expect(calls.some(({ signal }) => signal.aborted)).toBe(false);
  });

  test('an error that a branch takes leaves its siblings alone', async () => {
    const parallel = [group('g', [fails('a')], CONTINUE), { name: 'z', sleep: { millis: 9 } }];
    expect(await run([{ name: 'p', parallel }])).toMatchObject({ status: 'completed', at: 9 });
  });
});

describe('forEach', () => {
  const work = call('a', { ms: '${item}' }, { output: { took: '${ms}' } });
  const loop = (items, rest = {}) =>
    run([{ name: 'f', forEach: { items, steps: [work], ...rest } }]);

  test('takes one item at a time, and nothing leaves it', async () => {
    const { started, context } = await loop([10, 5]);
    expect([started, context]).toEqual([['f[0]/a@0', 'f[1]/a@10'], {}]);
  });

  test('fills free slots, and collects and traces in item order', async () => {
    const collect = { took: '${took}', at: '${i}', gap: '${absent}' };
    const result = await loop([30, 5, 1], { concurrency: 2, indexAs: 'i', collect });
    expect(result.started).toEqual(['f[0]/a@0', 'f[1]/a@0', 'f[2]/a@5']);
    expect(result.paths).toEqual(['f[0]/a', 'f[1]/a', 'f[2]/a']);
    expect(result.context).toEqual({ took: [30, 5, 1], at: [0, 1, 2], gap: [null, null, null] });
  });

  test('collects empty lists from no items', async () => {
    expect((await loop([], { collect: { all: '${took}' } })).context).toEqual({ all: [] });
  });

  test("an item does not see an earlier item's writes", async () => {
    const steps = [call('a', { seen: '${last}' }, { output: { last: '${n}' } })];
    const { calls } = await loop([1, 2], { as: 'n', steps });
    expect(calls.map(({ input }) => input.seen)).toEqual([null, null]);
  });

  test('a waiting item keeps its slot', async () => {
    const steps = [call('a'), { name: 'z', sleep: { millis: 10 } }];
    expect((await loop([1, 2], { steps })).started).toEqual(['f[0]/a@0', 'f[1]/a@10']);
  });

  test('a failure admits no further item and collects nothing', async () => {
    const steps = [fails('a', '${item}')];
    const { error, paths, context } = await loop([9, 1, 1], {
      steps,
      concurrency: 2,
      collect: { x: 1 },
    });
    expect(error.cause.message).toBe('f[0]/a said no');
    expect([paths, context]).toEqual([['f[0]/a', 'f[1]/a'], {}]);
  });
});

describe('flow', () => {
  const step = (rest = {}) => ({ name: 'f', flow: 'sub', ...rest });
  const sub = (steps, rest = {}) => ({ flows: [{ name: 'sub', steps, ...rest }] });

  test('has its own context and evaluator, inside the same run', async () => {
    const inner = call('a', { n: '${in.n}', outer: '${x}' }, { output: { n: '${n}', own: 1 } });
    const options = sub([inner], { evaluator: 'path', output: { out: '${n}' } });
    const steps = [step({ input: { in: '${x}' }, output: { y: '${out}' } })];
    const { context, calls, events } = await run(steps, { x: { n: 4 } }, options);
    expect(context).toEqual({ x: { n: 4 }, y: 4 });
    expect(calls).toMatchObject([{ path: 'f/a', runId: 'run', input: { n: 4, outer: null } }]);
    expect(events.filter(({ type }) => type.startsWith('Flow'))).toHaveLength(2);
  });

  test("its failure is the step's error, out of reach of the parent's default", async () => {
    const { error } = await run({ ...CONTINUE, steps: [step()] }, {}, sub([fails('a')]));
    expect(error.cause).toMatchObject({ kind: 'business', code: 'NO' });
  });

  test("its deadline passes its own onError and is the step's error", async () => {
    const options = sub([call('a', { hang: true }), call('b')], { timeoutMillis: 20, ...CONTINUE });
    const onError = { action: 'CONTINUE', output: { code: '${errorCode}' } };
    const { context, started } = await run([step({ onError }), call('c')], {}, options);
    expect([context, started]).toEqual([{ code: 'FLOW_TIMEOUT' }, ['f/a@0', 'c@20']]);
  });

  test("the run's deadline is not the step's error", async () => {
    const flow = { timeoutMillis: 10, steps: [step(CONTINUE), call('c')] };
    const options = sub([call('a', { hang: true })], { timeoutMillis: 20 });
    expect((await run(flow, {}, options)).error.message).toContain('"main" did not end');
  });

  test.each([
    [sub([{ name: 'back', flow: 'main' }]), 'main → sub → main'],
    [{}, 'no flow named "sub"'],
  ])('a cycle or an unknown flow is refused before the first step', async (options, text) => {
    const { error, events } = await run([call('a'), step()], {}, options);
    expect(error.message).toContain(text);
    expect(events).toEqual([]);
  });
});
