import { describe, expect, test } from '@jest/globals';
import {
  call,
  cancelAt,
  CONTINUE,
  fails,
  run,
  sets,
  start,
  undo,
} from '../../../../test/support/scenario.js';
import { FlowCancelledException } from '../index.js';
import { FlowEngine } from '../../../platform/src/index.js';

describe('compensation', () => {
  test('lets calls settle, then undoes one at a time in reverse trace order', async () => {
    const slowly = undo({ ms: 10 });
    const flows = [{ name: 'sub', steps: [call('a', {}, slowly)] }];
    const parallel = [call('b', { ms: 30 }, slowly), call('c', {}, slowly), fails('d', 5, slowly)];
    const { undone } = await run(
      [
        { name: 'f', flow: 'sub' },
        { name: 'p', parallel },
      ],
      {},
      { flows },
    );
    expect(undone).toEqual(['p/c@30', 'p/b@40', 'f/a@50']);
  });

  test('a block that continues undoes its own calls first, and only once', async () => {
    const block = { name: 'g', steps: [call('b', {}, undo({ ms: 10 })), fails('c')], ...CONTINUE };
    const steps = [call('a', {}, undo()), block, call('d')];
    const completed = await run(steps);
    expect([completed.undone, completed.started.at(-1)]).toEqual([['g/b@0'], 'd@10']);
    expect((await run([...steps, fails('e')])).undone).toEqual(['g/b@0', 'a@10']);
  });

  test('its input reads the raw output, then the context as it stood after the call', async () => {
    const rules = { output: { y: 'mapped' }, ...undo({ id: '${id}', x: '${x}', y: '${y}' }) };
    const steps = [
      call('a', { id: 'raw' }, rules),
      sets('b', { x: 'late', y: 'late' }),
      fails('c'),
    ];
    const { calls } = await run(steps, { id: 'context', x: 'early' });
    expect(calls.at(-1).input).toEqual({ id: 'raw', x: 'early', y: 'mapped' });
    expect(calls.at(-1).undoes).toBe(calls[0].idempotencyKey);
    expect(calls.at(-1).idempotencyKey).not.toBe(calls[0].idempotencyKey);
  });

  test.each([
    ['timed out', { ms: 20 }, true],
    ['had a system error', { fail: 'system' }, true],
    ['had a system error, then a refusal', { fail: ['system', 'business'] }, true],
    ['was refused', { fail: 'business' }, false],
  ])('a call that %s', async (_, input, doubtful) => {
    const rules = { timeoutMillis: 10, retry: { maxAttempts: 2 } };
    expect((await run([call('a', input, { ...rules, ...undo() })])).undone).toEqual([]);
    const { calls } = await run([
      call('a', input, { ...rules, ...undo({}, { whenUnknown: true }) }),
    ]);
    const keys = calls.flatMap(({ undoes }) => undoes ?? []);
    expect(keys).toEqual(doubtful ? [calls[0].idempotencyKey] : []);
  });

  test('a call that returned an unusable value is undone', async () => {
    const steps = [call('a', {}, { operation: 'odd', ...undo() })];
    expect((await run(steps, {}, { ops: { odd: () => 5 } })).undone).toEqual(['a@0']);
  });

  test('one that fails after its retries is listed, and the others go on', async () => {
    const rules = { timeoutMillis: 5, retry: { maxAttempts: 2, delayMillis: 10 } };
    const steps = [call('a', {}, undo()), call('b', {}, undo({ hang: true }, rules)), fails('c')];
    const { undone, compensationErrors, error } = await run(steps);
    expect(undone).toEqual(['b@0', 'b@15', 'a@20']);
    expect(compensationErrors).toMatchObject([{ path: 'b', error: { code: 'TIMEOUT' } }]);
    expect(error.cause.code).toBe('NO');
    expect(error.message).toContain('could not undo: b');
  });

  test("the flow's onError does not apply to it", async () => {
    const steps = [call('a', {}, undo({ fail: 'business' })), fails('b')];
    const { undone } = await run({ onError: { action: 'RETRY' }, steps });
    expect(undone).toHaveLength(1);
  });

  test('has events and entries of its own, which the trace methods leave out', async () => {
    const twice = undo({ fail: ['system'] }, { retry: { maxAttempts: 2 } });
    const { trace, entries, events } = await run([call('a', {}, twice), fails('b')]);
    expect(entries.map((entry) => entry.compensation)).toEqual([false, false, true, true]);
    expect(trace.getTotalAttempts()).toBe(2);
    expect([trace.wasRetried(), trace.isFinallySuccessful()]).toEqual([false, false]);
    const pair = ['CompensationStart', 'CompensationEnd'];
    const types = events.slice(-6).map(({ type }) => type);
    expect(types).toEqual(['UnhandledError', ...pair, ...pair, 'FlowEnd']);
  });

  test.each([
    [{ ms: 40 }, 40],
    [{ hang: true }, 5010],
  ])('waits for a timed-out call that is still running: %j', async (input, at) => {
    const rules = { timeoutMillis: 10, ...undo({}, { whenUnknown: true }) };
    expect((await run([call('a', input, rules)])).undone).toEqual([`a@${at}`]);
  });

  test('a call that hangs for good is given its grace only once', async () => {
    const block = { name: 'g', steps: [call('b', {}, undo()), fails('c')], ...CONTINUE };
    const hung = call('a', { hang: true }, { timeoutMillis: 10, ...CONTINUE });
    const { undone } = await run([hung, { name: 'f', forEach: { items: [1, 2], steps: [block] } }]);
    expect(undone).toEqual(['f[0]/g/b@5010', 'f[1]/g/b@5010']);
  });
});

describe('cancellation', () => {
  test('aborts calls and waits, passes every onError, and undoes with a fresh signal', async () => {
    const retry = { maxAttempts: 5, delayMillis: 50 };
    const parallel = [
      call('b', { ms: 99, heed: true }, { retry }),
      call('c', { fail: 'system' }, { retry }),
      { name: 'z', sleep: { millis: 99 } },
    ];
    const steps = [call('a', {}, undo()), { name: 'p', parallel, ...CONTINUE }, call('d')];
    const result = await cancelAt(10, { ...CONTINUE, steps });
    expect(result.error).toBeInstanceOf(FlowCancelledException);
    expect(result).toMatchObject({ status: 'cancelled', at: 10, undone: ['a@10'] });
    expect(result.started).toEqual(['a@0', 'p/b@0', 'p/c@0']);
    expect(result.calls.map(({ signal }) => signal.aborted)).toEqual([false, true, false, false]);
  });

  test('a signal that is already aborted lets no step start', async () => {
    const engine = new FlowEngine({ invoker: { invoke: () => ({}) } });
    const running = engine.execute(
      { name: 'f', steps: [call('a')] },
      {},
      { signal: AbortSignal.abort() },
    );
    const { result } = await running.catch((error) => error);
    expect([result.status, result.trace.entries]).toEqual(['cancelled', []]);
  });

  test('a controller in place of its signal is refused', async () => {
    const engine = new FlowEngine({ invoker: { invoke: () => ({}) } });
    const running = engine.execute(
      { name: 'f', steps: [call('a')] },
      {},
      { signal: new AbortController() },
    );
    await expect(running).rejects.toThrow(/option signal .* AbortController/);
  });

  test.each([
    ['returns in its grace is undone', { ms: 40 }, undo(), 40, ['a@40']],
    ['outlasts its grace is not undone', { ms: 400 }, undo(), 110, []],
    [
      'hangs is undone with whenUnknown',
      { hang: true },
      undo({}, { whenUnknown: true }),
      110,
      ['a@110'],
    ],
    ['cannot be undone is not waited for', { hang: true }, {}, 10, []],
  ])('a call that %s', async (_, input, rules, at, undone) => {
    const result = await cancelAt(10, [call('a', input, rules)], { cancelGraceMillis: 100 });
    expect(result).toMatchObject({ status: 'cancelled', at, undone });
  });

  test('any running call is waited for when there is something to undo, for one grace', async () => {
    const parallel = [call('b', { hang: true }), call('c', { hang: true }, undo())];
    const { undone } = await cancelAt(10, [call('a', {}, undo()), { name: 'p', parallel }]);
    expect(undone).toEqual(['a@5010']);
  });

  test('does not stop undoing, nor turn a failed run into a cancelled one', async () => {
    const slowly = undo({ ms: 20, heed: true });
    const result = await cancelAt(10, [call('a', {}, slowly), call('b', {}, slowly), fails('c')]);
    expect(result).toMatchObject({
      status: 'failed',
      undone: ['b@0', 'a@20'],
      compensationErrors: [],
    });
  });

  test('leaves no timer behind', async () => {
    const parallel = [
      call('a', { hang: true }, { timeoutMillis: 99 }),
      { name: 'z', sleep: { millis: 99 } },
    ];
    const { clock, cancel, ended } = start({ timeoutMillis: 99, steps: [{ name: 'p', parallel }] });
    await clock.advance(1);
    expect(clock.pending).toBe(3);
    cancel();
    await ended;
    expect(clock.pending).toBe(0);
  });
});
