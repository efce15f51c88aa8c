import { describe, expect, test } from '@jest/globals';
import {
  call,
  cancelAt,
  CONTINUE,
  fails,
  run,
  sets,
  undo,
} from '../../../../test/support/scenario.js';
import { SystemException } from '../index.js';

const race = (alternatives, rest = {}) => ({ name: 'r', race: alternatives, ...rest });
const nap = (name, sleep, rest = {}) => ({ name, sleep, ...rest });
const marks = (winner) => ({ then: [{ name: `${winner}Won`, set: { winner } }] });

describe('race', () => {
  test('the losers are stopped and undone, then the writes merge and then runs', async () => {
    const steps = [
      call('b', {}, { ...undo({ ms: 5 }), output: { lost: 1 } }),
      call('c', { ms: 90, heed: true }),
    ];
    const result = await run([
      race([
        { name: 'slow', steps, then: [call('never')], finally: [call('clean')] },
        { ...sets('fast', { won: 1 }, 10), then: [call('next', { won: '${won}' })] },
      ]),
      call('after'),
    ]);
    expect(result.undone).toEqual(['r/slow/b@10']);
    expect(result.started.slice(3)).toEqual(['r/clean@15', 'r/next@15', 'after@15']);
    expect(result.calls.at(-2).input).toEqual({ won: 1 });
    expect(result.context).toEqual({ won: 1 });
    expect(result.calls.find(({ path }) => path === 'r/slow/c').signal.reason.code).toBe(
      'RACE_LOST',
    );
  });

  test("a loser's call that returns late is undone too", async () => {
    const result = await run([race([call('late', { ms: 50 }, undo()), nap('soon', '10ms')])]);
    expect([result.status, result.undone]).toEqual(['completed', ['r/late@50']]);
  });

  test('an error wins unless its alternative handles it, and then nothing follows', async () => {
    const other = {
      name: 'other',
      steps: [call('b', {}, undo()), nap('z', '20ms')],
      ...marks('other'),
    };
    const failed = await run([race([other, fails('bad', 5, marks('bad'))])]);
    expect([failed.error.code, failed.undone, failed.context]).toEqual(['NO', ['r/other/b@5'], {}]);
    const slowly = { catch: [{ steps: [nap('think', '1h')] }] };
    expect((await run([race([fails('bad', 5, slowly), other])])).context).toEqual({
      winner: 'other',
    });
  });

  test('a skipped alternative does not compete', async () => {
    const skipped = nap('off', '1ms', { when: false, ...marks('off') });
    expect((await run([race([skipped, nap('on', '5ms', marks('on'))])])).context).toEqual({
      winner: 'on',
    });
    expect(await run([race([skipped])])).toMatchObject({ status: 'completed', context: {} });
  });

  test('a tie goes by written order, whichever timer was set first', async () => {
    const twice = { name: 'twice', steps: [nap('x', '1s'), nap('y', '1s')], ...marks('twice') };
    const once = nap('once', '2s', marks('once'));
    expect((await run([race([twice, once])])).context).toEqual({ winner: 'twice' });
    expect((await run([race([once, twice])])).context).toEqual({ winner: 'once' });
  });

  test('a slow finally does not cost the winner its win', async () => {
    const first = nap('first', '1ms', { finally: [nap('clean', '1s')], ...marks('first') });
    const result = await run([race([first, nap('second', '5ms', marks('second'))])]);
    expect([result.context, result.at]).toEqual([{ winner: 'first' }, 1001]);
  });

  test('a cancelled race has no winner', async () => {
    const result = await cancelAt(5, [
      race([call('a', { ms: 10 }, { ...undo(), ...marks('a') }), nap('b', '1h')]),
    ]);
    expect([result.status, result.context, result.undone]).toEqual(['cancelled', {}, ['r/a@10']]);
  });

  test('5,000 items race at once', async () => {
    const steps = [
      race([
        call('work', { ms: '${item}', heed: true }, marks('work')),
        nap('limit', '5ms', marks('limit')),
      ]),
    ];
    const items = Array.from({ length: 5000 }, (_, index) => 1 + (index % 2) * 9);
    const forEach = { items: '${items}', concurrency: 5000, steps, collect: { all: '${winner}' } };
    const { context } = await run([{ name: 'each', forEach }], { items });
    expect(context.all).toEqual(items.map((ms) => (ms < 5 ? 'work' : 'limit')));
  });
});

describe('small steps', () => {
  test('set merges a mapping, which it reads from the context as it was', async () => {
    const result = await run([{ name: 's', set: { a: '${b}', b: '${a}', c: 3 } }], { a: 1, b: 2 });
    expect(result.context).toEqual({ a: 2, b: 1, c: 3 });
    expect(result.entries).toMatchObject([{ attempt: 1, mappedOutput: result.context }]);
    expect(result.events.map(({ type }) => type)).toEqual([
      'FlowStart',
      'StepStart',
      'StepEnd',
      'FlowEnd',
    ]);
  });

  test("fail raises a business error, which the flow's onError does not swallow", async () => {
    const step = { name: 'no', fail: { code: '${code}', message: 'Sorry', details: '${list}' } };
    const { error } = await run({ steps: [step], ...CONTINUE }, { code: 'X', list: [1] });
    expect(error.cause).toMatchObject({
      kind: 'business',
      code: 'X',
      message: 'Sorry',
      details: [1],
    });
    expect((await run([step], { code: 5 })).error.message).toContain(
      'fail.code must give text or null, but "${code}" gave the number 5',
    );
  });

  test('exit completes its own flow only, through blocks and a then, and undoes nothing', async () => {
    const leave = race([nap('now', '1ms', { then: [{ name: 'out', exit: true }] })]);
    const repeat = {
      while: true,
      maxIterations: 9,
      steps: [call('a', {}, undo()), leave, call('never')],
    };
    const sub = { name: 'sub', steps: [{ name: 'loop', repeat }, call('nor')], output: { x: 1 } };
    const result = await run(
      [{ name: 's', flow: 'sub', output: { x: '${x}' } }, call('b')],
      {},
      { flows: [sub] },
    );
    expect([result.started, result.undone, result.context]).toEqual([
      ['s/loop[0]/a@0', 'b@1'],
      [],
      { x: 1 },
    ]);
  });

  test('a case may be empty', async () => {
    const step = { name: 's', switch: { value: 'a', cases: { a: [] }, default: [fails('no')] } };
    expect((await run([step, call('b')])).started).toEqual(['b@0']);
  });
});

describe('conditions as data', () => {
  const input = {
    n: 5,
    text: '5',
    big: 5n,
    list: [1, { a: 2 }],
    map: { a: 1, b: [2] },
    no: false,
    early: new Date(1),
    late: new Date(2),
  };
  const attempt = (when) => run([call('a', {}, { when })], input);

  test.each([
    [{ value: '${n}', equals: 5 }, true],
    [{ value: '${n}', equals: '${text}' }, false],
    [{ value: '${n}', equals: '${big}' }, true],
    [{ value: '${no}', equals: null }, false],
    [{ value: '${absent}', equals: null }, true],
    [{ value: '${map}', equals: { b: [2], a: 1 } }, true],
    [{ value: '${map}', equals: { a: 1 } }, false],
    [{ value: '${early}', notEquals: '${late}' }, true],
    [{ value: { a: 2 }, in: '${list}' }, true],
    [{ value: '${text}', in: [5] }, false],
    [{ value: '${n}', greaterThan: 5 }, false],
    [{ value: '${n}', atLeast: 5 }, true],
    [{ value: 4.5, lessThan: '${big}' }, true],
    [{ value: '${text}', atMost: '10' }, false],
    [{ value: '${early}', lessThan: '${late}' }, true],
    [{ value: '${no}', isSet: true }, true],
    [{ value: '${absent}', isSet: false }, true],
    [
      {
        all: [
          { value: '${absent}', isSet: true },
          { value: '${absent}', atLeast: 1 },
        ],
      },
      false,
    ],
    [{ any: ['${no}', { not: '${no}' }] }, true],
  ])('%j is %s', async (when, expected) => {
    const { status, calls } = await attempt(when);
    expect([status, calls.length === 1]).toEqual(['completed', expected]);
  });

  test.each([
    [
      { value: '${text}', greaterThan: 4 },
      'when.greaterThan cannot compare the text "5" with the number 4',
    ],
    [
      { not: { value: 1, atMost: '${absent}' } },
      'when.not.atMost cannot compare the number 1 with null',
    ],
    [{ value: 1, in: '${n}' }, 'when.in must give a list, but "${n}" gave the number 5'],
  ])('%j is an error', async (when, message) => {
    expect((await attempt(when)).error.message).toContain(message);
  });

  test('an error names the place of the comparison', async () => {
    const when = { not: { any: [false, { value: '7', atLeast: 5 }] } };
    const { error } = await run([call('a', {}, { when })]);
    expect(error.message).toContain('when.not.any[1].atLeast cannot compare');
  });

  test('an error shows no secret', async () => {
    const flow = {
      sensitive: ['pin'],
      steps: [call('a', {}, { unless: { value: '${pin}', atLeast: 3 } })],
    };
    expect((await run(flow, { pin: '1234' })).error.message).toContain(
      'a secret string with the number 3',
    );
  });

  test('while takes one', async () => {
    const ops = { add: ({ n }) => ({ n: n + 1 }) };
    const steps = [
      { name: 'add', module: 'm', operation: 'add', input: { n: '${n}' }, output: { n: '${n}' } },
    ];
    const repeat = { while: { value: '${n}', lessThan: 3 }, maxIterations: 9, steps };
    expect((await run([{ name: 'r', repeat }], { n: 0 }, { ops })).context).toEqual({ n: 3 });
  });
});

describe('durations', () => {
  test.each([
    ['written', { delay: '1s', max: '1.5s', limit: '100ms', nap: '1m30s' }],
    ['placeholders', { delay: '${delay}', max: '${max}', limit: '${limit}', nap: '${nap}' }],
  ])('%s', async (_, { delay, max, limit, nap: sleep }) => {
    const rules = {
      timeout: limit,
      retry: { maxAttempts: 3, delay, multiplier: 2, maxDelay: max },
    };
    const steps = [nap('z', sleep), call('a', { hang: true }, rules)];
    const result = await run(steps, { delay: '1s', max: '1.5s', limit: '100ms', nap: '1m30s' });
    expect(result.started).toEqual(['a@90000', 'a@91100', 'a@92700']);
  });

  test("placeholders serve onError, a compensation, the flow's timeout and concurrency", async () => {
    const input = { pause: '7ms', lanes: 2 };
    const onError = { action: 'RETRY', delay: '${pause}' };
    const undoes = undo({ fail: ['system'] }, { retry: { maxAttempts: 2, delay: '${pause}' } });
    const retried = await run({ steps: [call('a', {}, undoes), fails('b')], onError }, input);
    expect([retried.started, retried.undone]).toEqual([
      ['a@0', 'b@0', 'b@7'],
      ['a@7', 'a@14'],
    ]);

    const forEach = {
      items: [1, 2, 3, 4, 5],
      concurrency: '${lanes}',
      steps: [call('a', { ms: 5, heed: true })],
    };
    const late = await run({ steps: [{ name: 'e', forEach }], timeout: '${pause}' }, input);
    expect(late.calls.map(({ at }) => at)).toEqual([0, 0, 5, 5]);
    expect(late.error.message).toContain('did not end within its timeout of 7 ms');
  });

  test.each([
    [[nap('z', '${n}')], 'Step "z": sleep must give a duration such as 500ms'],
    [[call('a', {}, { timeout: '${n}' })], 'Step "a": timeout must give a duration such as 500ms'],
    [{ steps: [call('a')], timeout: '${n}' }, 'timeout must give a duration such as 500ms'],
    [
      [{ name: 'e', forEach: { items: [1], concurrency: '${n}', steps: [call('a')] } }],
      'must give a whole number, 1 or more',
    ],
  ])('a placeholder that gives something else fails before any call: %j', async (flow, message) => {
    const { error, calls } = await run(flow, { n: 0.5 });
    expect([error.message, calls]).toEqual([expect.stringContaining(message), []]);
    expect(error.message).toContain('gave the number 0.5');
  });

  test.each([
    [5000, 5000],
    [10, 100],
    [Number.NaN, 100],
  ])('retryAfterMillis of %d waits %d, above maxDelay too', async (retryAfterMillis, waited) => {
    const ops = { busy: () => Promise.reject(new SystemException('busy', { retryAfterMillis })) };
    const retry = { maxAttempts: 2, delay: '100ms', maxDelay: '1s' };
    const flow = {
      sensitive: ['card'],
      steps: [{ name: 'a', module: 'm', operation: 'busy', retry }],
    };
    expect((await run(flow, {}, { ops })).at).toBe(waited);
  });
});
