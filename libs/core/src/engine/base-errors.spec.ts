import { describe, expect, it, jest } from '@jest/globals';
import { answers, flow, harness, rejectionOf, step } from '../../../../test/support/harness.js';
import { DefaultModuleResolver, DefaultStepInvoker } from '../../../runtime/src/index.js';
import { BusinessException, FlowFailedException } from '../index.js';
import { StepExecutionException, SystemException } from '../index.js';

const no = new BusinessException('no', { code: 'NO' });
const down = new SystemException('down');
const stuck = new StepExecutionException('stuck');
const attemptsOf = ({ trace }) => trace.entries.map((e) => e.stepName + e.attempt).join(' ');
const retry = (maxAttempts, delayMillis?) => ({ retry: { maxAttempts, delayMillis } });
const on = (action, keys = {}) => ({ onError: { action, ...keys } });

describe('after a failed attempt', () => {
  it.each([
    ['no policy', down, {}, {}, 'a1', 'failed'],
    ['retry, system', down, retry(3), {}, 'a1 a2 a3', 'failed'],
    ['retry, stepExecution', stuck, retry(2), {}, 'a1 a2', 'failed'],
    ['retry, business', no, retry(3), {}, 'a1', 'failed'],
    ['STOP', down, on('STOP'), {}, 'a1', 'failed'],
    ['CONTINUE after retry', down, { ...retry(2), ...on('CONTINUE') }, {}, 'a1 a2 b1', 'completed'],
    ['RETRY, business', no, on('RETRY'), {}, 'a1 a2', 'failed'],
    ['RETRY after retry', down, { ...retry(2), ...on('RETRY') }, {}, 'a1 a2 a3', 'failed'],
    ["the flow's default", no, {}, on('CONTINUE'), 'a1 b1', 'completed'],
    ["the step's own first", no, on('STOP'), on('CONTINUE'), 'a1', 'failed'],
    ['a spent RETRY is final', no, on('RETRY'), on('CONTINUE'), 'a1 a2', 'failed'],
  ])('%s', async (_, error, keys, flowKeys, attempts, status) => {
    const definition = flow([step('a', keys), step('b')], flowKeys);
    const result = await harness({ a: answers(error) }).run(definition);
    expect([attemptsOf(result), result.status]).toEqual([attempts, status]);
  });

  it('each step has a RETRY of its own', async () => {
    const { run } = harness({ a: answers(no, {}), b: answers(no, {}) });
    const result = await run(flow([step('a'), step('b')], on('RETRY')));
    expect([attemptsOf(result), result.status]).toEqual(['a1 a2 b1 b2', 'completed']);
  });

  it('waits between attempts only, and only when told to', async () => {
    const { run, waits } = harness({ a: answers(down) });
    await run(flow([step('a', { ...retry(3), ...on('RETRY') })]));
    expect(waits).toEqual([]);
    const keys = { ...retry(3, 200), ...on('RETRY', { delayMillis: 50 }) };
    const { trace } = await run(flow([step('a', keys)]));
    expect(trace.entries.map((entry) => entry.startTime)).toEqual([1000, 1200, 1400, 1450]);
    expect(waits).toEqual([200, 200, 50]);
  });

  it.each(['STOP', 'CONTINUE', 'RETRY'])('applies onError.output for %s', async (action) => {
    const output = { k: '${errorKind}', m: '${errorMessage}', c: '${errorCode}', x: '${given}' };
    const definition = flow([step('a', on(action, { output }))]);
    const input = { given: 1, errorCode: 'stale' };
    const { context, trace } = await harness({ a: answers(no) }).run(definition, input);
    const mapped = { k: 'business', m: 'no', c: 'NO', x: 1 };
    expect([trace.entries[0].mappedOutput, context]).toEqual([mapped, { ...input, ...mapped }]);
  });

  it('applies it once retry is spent, in time for the input of RETRY', async () => {
    const fallback = on('RETRY', { output: { x: 2, code: '${errorCode}' } });
    const { run, calls } = harness({ a: answers(down, down, {}) });
    const definition = flow([step('a', { input: { x: '${x}' }, ...retry(2), ...fallback })]);
    const { trace } = await run(definition, { x: 1, errorCode: 'stale' });
    expect(calls.map(({ input }) => input.x)).toEqual([1, 1, 2]);
    expect(trace.entries.map((e) => e.mappedOutput)).toEqual([null, { x: 2, code: null }, {}]);
  });
});

describe('the kinds of error', () => {
  const errorOf = async (thrown, throughInvoker) => {
    const a = () => {
      throw thrown;
    };
    const invoker = new DefaultStepInvoker(new DefaultModuleResolver({ m: { a } }));
    const { run } = harness({ a }, throughInvoker ? { invoker } : {});
    return (await run(flow([step('a')]))).trace.entries[0].error;
  };

  it.each([
    [BusinessException, 'business'],
    [SystemException, 'system'],
    [StepExecutionException, 'stepExecution'],
  ])('%p keeps its fields and passes unwrapped', async (Type, kind) => {
    const options = { code: 'C', details: { n: 1 }, cause: 'why' };
    const error = new Type('text', options);
    expect(await errorOf(error, true)).toBe(error);
    expect(error.toJSON()).toEqual({ name: Type.name, kind, message: 'text', ...options });
  });

  it.each([new Error('x'), 'text', null, Object.create(null), Symbol('s')])(
    'wraps %p',
    async (thrown) => {
      expect(await errorOf(thrown, true)).toMatchObject({ kind: 'system', cause: thrown });
      expect(await errorOf(thrown, false)).toMatchObject({ kind: 'stepExecution', cause: thrown });
    },
  );

  it('wraps a throw that cannot even be looked at', async () => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    expect((await errorOf(proxy, false)).toJSON()).toMatchObject({ cause: '[unreadable]' });
  });

  it.each([
    ['evaluateInput', 'a1 a2'],
    ['evaluateOutput', 'a1'],
  ])('wraps a throw in %s, and never repeats a call that returned', async (method, attempts) => {
    const cause = new Error('x');
    const evaluator = { evaluateInput: () => ({}), evaluateOutput: () => ({}) };
    evaluator[method] = answers(cause);
    const definition = flow([step('a', { output: { n: 1 }, ...retry(2) })]);
    const result = await harness({}, { evaluator }).run(definition);
    expect(attemptsOf(result)).toBe(attempts);
    expect(result.trace.entries[0].error).toMatchObject({ kind: 'stepExecution', cause });
  });

  it('classifies those of a second copy of the package alike', async () => {
    let copy;
    await jest.isolateModulesAsync(async () => void (copy = await import('../index.js')));
    expect(copy.BusinessException).not.toBe(BusinessException);
    const error = new copy.BusinessException('no');
    expect([error instanceof BusinessException, error instanceof SystemException]).toEqual([
      true,
      false,
    ]);
    expect(await errorOf(error, true)).toBe(error);
    const { engine, calls } = harness({ a: answers(error) });
    const failure = await rejectionOf(engine.execute(flow([step('a', retry(3))])));
    expect([failure instanceof copy.FlowFailedException, calls.length]).toEqual([true, 1]);
  });

  it("tells a user's subclass from its parent", () => {
    class Declined extends BusinessException {}
    expect(new Declined('no')).toBeInstanceOf(BusinessException);
    expect([new Declined('no') instanceof Declined, no instanceof Declined]).toEqual([true, false]);
  });

  it.each([
    [no, 1],
    [down, 2],
  ])('counts a failed inner flow as its cause: %p', async (error, attempts) => {
    const { engine, run } = harness({
      a: () => engine.execute(flow([step('b')])),
      b: () => engine.execute(flow([step('c')])),
      c: answers(error),
    });
    const { entries } = (await run(flow([step('a', retry(2))]))).trace;
    expect(entries).toHaveLength(attempts);
    expect(entries[0].error).toMatchObject({ kind: error.kind, code: error.code });
  });

  it('rejects a failed run with its cause and its result', async () => {
    const { engine } = harness({ b: answers(no) });
    const definition = flow([step('a', { output: { n: 1 } }), step('b')], {
      output: { n: '${n}' },
    });
    const error = await rejectionOf(engine.execute(definition));
    expect(error).toBeInstanceOf(FlowFailedException);
    expect(error).toBeInstanceOf(StepExecutionException);
    expect(error.cause).toBe(no);
    expect(error.message).toBe('Flow "f" (run run-1) failed at step "b": no');
    const { status, context, output } = error.result;
    expect([status, context, output, attemptsOf(error.result)]).toEqual([
      'failed',
      { n: 1 },
      {},
      'a1 b1',
    ]);
  });
});
