import { afterEach, describe, expect, it } from '@jest/globals';
import { BusinessException, FlowExecutor, SystemException } from 'bareflow';
import { HOUR, startInspected } from './support.js';

const call = (name, rest = {}) => ({ name, module: 'm', operation: name, ...rest });

let test;
afterEach(() => test.close());

/** An operation throws its `errors` one after another, and then returns. */
async function open(flows, errors = {}) {
  const invoke = (_module, operation) => {
    if (errors[operation]?.length) throw errors[operation].shift();
    return {};
  };
  test = await startInspected(flows, () => ({ invoke }));
}

async function run(begin) {
  await begin();
  await test.advance(HOUR);
  const { trace, marks } = await test.recording('r');
  const entries = trace.entries.map(({ seq, path, decision, effect }) => [
    seq,
    path,
    decision,
    effect,
  ]);
  return { entries, marks };
}
const start = () => test.runs.start('main', {}, { runId: 'r' });
const execute = () =>
  void test.app.get(FlowExecutor).execute('main', {}, { runId: 'r' }).catch(Boolean);

describe('an export', () => {
  const saga = {
    name: 'main',
    steps: [
      call('book', { compensate: { module: 'm', operation: 'release' } }),
      call('pay', { retry: { maxAttempts: 2, delayMillis: 10 } }),
    ],
  };
  const failures = () => ({ pay: [new SystemException('Down'), new BusinessException('No')] });

  it('has the number, decision and effect of each attempt, and the marks between them', async () => {
    await open([saga], failures());
    expect(await run(start)).toEqual({
      entries: [
        [1, 'book', 'proceed', 'returned'],
        [2, 'pay', 'retry', 'unknown'],
        [4, 'pay', 'fail', 'none'],
        [6, 'book', 'proceed', 'returned'],
      ],
      marks: [
        { seq: 3, kind: 'delay', path: 'pay', attempt: 1, at: 10 },
        { seq: 5, kind: 'undoing', path: '', attempt: 0, at: 10 },
      ],
    });
  });

  it('has no numbers or marks for a run made with execute', async () => {
    await open([saga], failures());
    expect(await run(execute)).toStrictEqual({
      entries: [
        [undefined, 'book', 'proceed', 'returned'],
        [undefined, 'pay', 'retry', 'unknown'],
        [undefined, 'pay', 'fail', 'none'],
        [undefined, 'book', 'proceed', 'returned'],
      ],
      marks: undefined,
    });
  });

  it('calls an attempt that a retry set aside interrupted, and leaves such a note out', async () => {
    const onError = { action: 'STOP', output: { why: '${errorKind}' } };
    const steps = [{ name: 'block', steps: [call('pay')], onError }];
    await open([{ name: 'main', steps }], { pay: [new BusinessException('No')] });
    expect((await run(start)).entries).toEqual([
      [1, 'block/pay', 'fail', 'none'],
      [2, 'block', 'fail', 'none'],
    ]);
    expect(await run(() => test.runs.retry('r'))).toEqual({
      entries: [
        [1, 'block/pay', 'interrupted', 'none'],
        [4, 'block/pay', 'proceed', 'returned'],
      ],
      marks: [{ seq: 3, kind: 'retry', at: HOUR }],
    });
  });

  it('leaves out a deadline that a retry set aside, also while the run is open', async () => {
    const steps = [{ name: 'ok', waitFor: { signal: 'ok' } }];
    await open([{ name: 'main', timeoutMillis: 1.5 * HOUR, steps }]);
    await run(start);
    expect((await run(() => undefined)).marks).toEqual([
      { seq: 1, kind: 'deadline', path: '', attempt: 0, at: 1.5 * HOUR },
    ]);
    expect(await run(() => test.runs.retry('r'))).toEqual({
      entries: [[2, 'ok', 'interrupted', 'none']],
      marks: [{ seq: 3, kind: 'retry', at: 2 * HOUR }],
    });
    expect((await test.runs.get('r')).status).toBe('waiting');
  });
});

it.each([
  ['durable', start],
  ['executed', execute],
])(
  "shows a step that its sub-flow's onError took as continued, in a run that is %s",
  async (_way, begin) => {
    const inner = { name: 'inner', onError: { action: 'CONTINUE' }, steps: [call('pay')] };
    const main = { name: 'main', steps: [{ name: 'sub', flow: 'inner' }] };
    await open([main, inner], { pay: [new BusinessException('No')] });
    await run(begin);
    expect((await test.detail('r')).steps).toEqual([
      { step: 'sub/pay', state: 'continued', attempts: 1 },
      { step: 'sub', state: 'continued', attempts: 0 },
    ]);
  },
);
