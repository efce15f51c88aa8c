import { describe, expect, it } from '@jest/globals';
import { of } from 'rxjs';
import { answers, flow, harness, rejectionOf, step } from '../../../../test/support/harness.js';
import { DefaultModuleResolver, DefaultStepInvoker } from '../../../runtime/src/index.js';
import { BusinessException, byReference, ExecutionContext } from '../index.js';

const withMethod = (a) =>
  harness({}, { invoker: new DefaultStepInvoker(new DefaultModuleResolver({ m: { a } })) });
const INSIST = { retry: { maxAttempts: 3 }, onError: { action: 'RETRY' } };

describe('the context', () => {
  it('has a snapshot that stays and a view that follows', () => {
    const context = new ExecutionContext({ a: 1, unset: undefined });
    const [snapshot, view] = [context.snapshot(), context.view()];
    context.merge({ a: 2 });
    expect([snapshot.a, view.get('a'), view.merge]).toEqual([1, 2, undefined]);
    expect([view.contains('unset'), view.contains('toString')]).toEqual([true, false]);
    expect(Object.isFrozen(snapshot)).toBe(true);
  });

  it.each([
    ['just those keys', { a: 1, b: 2 }, '{"a":1,"b":2}'],
    ['another order', { b: 2, a: 1 }, '{"a":1,"b":2}'],
    ['a key more', { a: 1, b: 2, c: 3 }, '{"a":1,"b":2}'],
    ['a key less', { a: 1 }, '{"a":1,"b":"before"}'],
    ['an undefined value', { a: 1, b: undefined }, '{"a":1,"b":null}'],
  ])('takes the mapped keys alone from an output with %s', async (_title, raw, expected) => {
    const { run } = harness({ a: () => raw });
    const definition = flow([step('a', { output: { a: '${a}', b: '${b}' } })]);
    const { trace } = await run(definition, { b: 'before' });
    expect(JSON.stringify(trace.entries[0].mappedOutput)).toBe(expected);
  });

  it.each(['constructor', '__proto__', 'toJSON', 'then', 'a.b', '顧客'])(
    'carries %s',
    async (key) => {
      const mapping = { [key]: `\${${key}}` };
      const { run } = harness({ a: (input) => ({ [key]: input[key] + 1 }) });
      const definition = flow([step('a', { input: mapping, output: mapping })], {
        output: mapping,
      });
      const result = await run(definition, { [key]: 1 });
      for (const record of [
        result.context,
        result.output,
        JSON.parse(JSON.stringify(result)).context,
      ]) {
        expect(Object.entries(record)).toEqual([[key, 2]]);
      }
    },
  );

  it('gives a step only its input, and takes only its output', async () => {
    const { run, calls } = harness({ a: answers({ x: 1, y: 2 }), b: answers({ z: 3 }) });
    const steps = [step('a', { input: { i: '${k}' }, output: { k: '${x}' } }), step('b')];
    const { context } = await run(flow(steps), { k: 0, other: 9 });
    expect(calls.map(({ input }) => input)).toEqual([{ i: 0 }, {}]);
    expect(context).toEqual({ k: 1, other: 9 });
  });

  it('evaluates output against the context from before the merge', async () => {
    const swap = step('a', { output: { x: '${y}', y: '${x}' } });
    expect((await harness().run(flow([swap]), { x: 1, y: 2 })).context).toEqual({ x: 2, y: 1 });
  });

  it('can tell what it was before each step of a long run, in any order', async () => {
    const steps = Array.from({ length: 300 }, (_, n) => step(`s${n}`, { output: { n: n + 1 } }));
    const { entries } = (await harness().run(flow(steps), { n: 0 })).trace;
    const seen = entries.toReversed().map((entry) => entry.beforeContext);
    expect(seen.toReversed()).toEqual(steps.map((_, n) => ({ n })));
  });
});

describe('values in a run', () => {
  it('are safe from later changes by the caller and by a step', async () => {
    const [input, returned] = [{ order: { n: 1 } }, { list: [1] }];
    const running = harness({ a: () => returned }).run(flow([step('a')]), input);
    input.order.n = 2;
    const { context, trace } = await running;
    returned.list.push(2);
    expect([context, trace.entries[0].rawOutput]).toEqual([{ order: { n: 1 } }, { list: [1] }]);
  });

  it('are shared when a step hands them back', async () => {
    const echo = step('a', { input: { x: '${x}' }, output: { y: '${x}' } });
    const { context } = await harness({ a: (input) => ({ ...input }) }).run(flow([echo]), {
      x: [],
    });
    expect(context.y).toBe(context.x);
  });

  it('give each attempt, and the caller, bytes of their own', async () => {
    const seen = [];
    const a = ({ bytes }) => {
      seen.push(String(bytes));
      bytes.fill(0);
      throw new Error('again');
    };
    const steps = [step('a', { input: { bytes: '${bytes}' }, retry: { maxAttempts: 2 } })];
    const { context, trace } = await harness({ a }).run(flow(steps), { bytes: Buffer.from('a') });
    context.bytes.fill(0);
    expect([...seen, String(trace.entries[0].evaluatedInput.bytes)]).toEqual(['a', 'a', 'a']);
  });

  it('pass by reference when asked to', async () => {
    const handle = byReference({ close() {} });
    const { run, calls } = harness();
    await run(flow([step('a', { input: { handle: '${handle}' } })]), { handle });
    expect(calls[0].input.handle).toBe(handle);
  });

  it.each([
    [{ a: [() => 1] }, 'input.a[0] is a function'],
    [[1], 'input must be an object of named values, but is a list'],
    ['text', 'but is a string'],
  ])('start no run from the input %p', async (input, text) => {
    const { run, events } = harness();
    const error = await rejectionOf(run(flow([step('a')]), input));
    expect(error).toBeInstanceOf(BusinessException);
    expect(error).toMatchObject({ code: 'INVALID_INPUT', message: expect.stringContaining(text) });
    expect(events).toEqual([]);
  });

  it('show as a marker when they are not data, and fail only a mapping that takes them', async () => {
    const { run, calls } = harness({ a: answers({ id: 1, nested: { save() {} } }) });
    const { status, trace } = await run(flow([step('a', { output: { id: '${id}' } })]));
    expect(status).toBe('completed');
    expect(JSON.stringify(trace)).toContain('"save":"[not data: a function]"');

    const failed = await run(flow([step('a', { output: { n: '${nested}' }, ...INSIST })]));
    expect(failed.trace.entries[0].error.message).toContain('output.n.save is a function');
    expect([failed.status, failed.context, calls.length]).toEqual(['failed', {}, 2]);
  });

  it('are frozen for a step, which is told why', async () => {
    const { run } = withMethod((input) => void input.list.push(1));
    const { trace } = await run(flow([step('a', { input: { list: [] } })]));
    expect(trace.entries[0].error.message).toMatch(/frozen.*copy/is);
  });
});

describe('what an operation returns', () => {
  it.each([
    ['an object', () => ({ n: 1 }), { n: 1 }],
    ['a promise', async () => ({ n: 1 }), { n: 1 }],
    ['an Observable', () => of({ n: 0 }, { n: 1 }), { n: 1 }],
    ['undefined', () => undefined, {}],
    ['null', () => null, {}],
  ])('can be %s', async (_, method, raw) => {
    const { trace } = await withMethod(method).run(flow([step('a')]));
    expect(trace.entries[0].rawOutput).toEqual(raw);
  });

  it.each([[[1]], [0], [false], ['']])(
    'cannot be %p, and is not asked for again',
    async (value) => {
      const { run, calls } = harness({ a: () => value });
      const { status, trace } = await run(flow([step('a', INSIST)]));
      expect([status, calls.length, trace.entries[0].error.kind]).toEqual(['failed', 1, 'system']);
      expect(trace.entries[0].error.message).toMatch(/m\.a returned .* wrap the value/);
    },
  );

  it('can be unreadable only if the step has no output', async () => {
    const { run } = harness({ a: () => new WeakMap() });
    expect((await run(flow([step('a')]))).status).toBe('completed');
    expect((await run(flow([step('a', { output: { n: '${n}' } })]))).status).toBe('failed');
  });
});
