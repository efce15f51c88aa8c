import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { BusinessException, SystemException } from 'bareflow/core';
import { FlowExecutor } from 'bareflow/runtime';
import { replay, startDurableTest, stubOperations } from 'bareflow/testing';

const call = (name, input = {}, rest = {}) => ({
  name,
  module: 'm',
  operation: 'echo',
  input,
  ...rest,
});
const refused = (name, rest = {}) => call(name, {}, { operation: 'refuse', ...rest });
const flowOf = (steps, rest = {}) => ({ name: 'f', evaluator: 'path', steps, ...rest });
const stubs = () =>
  stubOperations({
    'm.echo': (input) => input,
    'm.refuse': new BusinessException('no'),
    'm.break': new SystemException('down'),
    'm.number': () => 7,
  });
const json = (value) => JSON.parse(JSON.stringify(value));

async function record(flow, input = {}, flows = []) {
  const executor = new FlowExecutor({ flows: [flow, ...flows], invoker: stubs() });
  return json(
    await executor.execute('f', input).catch((error) => error.result ?? Promise.reject(error)),
  );
}

describe('an edit', () => {
  const a = call('a', { lines: [{ sku: '${sku}' }] }, { output: { first: '${lines[0].sku}' } });
  const b = call('b', { sku: '${first}' });
  const output = { sku: '${first}' };

  test.each([
    [
      'input',
      'a',
      'input.lines[0].sku was "x", and is now "y"',
      [{ ...a, input: { lines: [{ sku: 'y' }] } }, b],
    ],
    ['input', 'b', 'input.sku was "x", and is now null', [{ ...a, output: {} }, b]],
    [
      'input',
      'b',
      'input.more was absent, and is now null',
      [a, call('b', { sku: 'x', more: null })],
    ],
    ['new', 'c', 'not in the recording, which has step "b" there', [a, call('c'), b]],
    ['new', 'c', 'not in the recording', [a, b, call('c')]],
    ['missing', 'b', 'no longer reached', [a]],
    ['missing', 'b', 'is now skipped', [a, { ...b, when: false }]],
    ['order', 'b', 'now comes before step "a"', [b, a]],
    ['error', 'b', 'when must give true, false or null', [a, { ...b, when: '${first}' }]],
  ])('is reported as %s at %s: %s', async (kind, path, message, steps) => {
    const recording = await record(flowOf([a, b], { output }), { sku: 'x' });
    expect(await replay(recording, flowOf(steps, { output }))).toMatchObject({
      matches: false,
      difference: { kind, path, message: expect.stringContaining(message) },
    });
  });

  test('of the output or the schema is reported for the whole run', async () => {
    const recording = await record(flowOf([a, b], { output }), { sku: 'x' });
    expect(await replay(recording, flowOf([a, b], { output: { sku: 1 } }))).toMatchObject({
      compared: 2,
      difference: { kind: 'output', path: '', recorded: 'x', actual: 1 },
    });
    const inputSchema = { type: 'object', required: ['id'] };
    const { difference } = await replay(recording, flowOf([a, b], { inputSchema }));
    expect(difference).toMatchObject({ kind: 'input', path: '' });
  });

  test('that carries on after a failure is not put down to a distant deadline', async () => {
    const rest = { timeoutMillis: 3_600_000 };
    const recording = await record(flowOf([refused('a'), b], rest));
    const lenient = refused('a', { onError: { action: 'CONTINUE' } });
    const differenceOf = async (steps) => (await replay(recording, flowOf(steps, rest))).difference;
    expect(await differenceOf([lenient, b])).toMatchObject({ kind: 'new', path: 'b' });
    expect(await differenceOf([lenient])).toMatchObject({ kind: 'status', actual: 'completed' });
  });

  test('of retries or compensations is reported', async () => {
    const compensate = { module: 'm', operation: 'echo' };
    const broken = (maxAttempts) => call('b', {}, { operation: 'break', retry: { maxAttempts } });
    const recording = await record(flowOf([call('a'), broken(2)]));
    const messageOf = async (...steps) =>
      (await replay(recording, flowOf(steps))).difference.message;
    expect(await messageOf(call('a'), broken(1))).toMatch(/^Attempt 2 of step "b" is in the rec/);
    expect(await messageOf(call('a'), broken(3))).toMatch(/^Attempt 3 of step "b" is not in/);
    expect(await messageOf(call('a', {}, { compensate }), broken(2))).toMatch(/^The compensation/);
  });
});

test('a call that returned something unusable is not tried again', async () => {
  const compensate = { module: 'm', operation: 'echo' };
  const flow = flowOf([
    call('a', {}, { operation: 'number', retry: { maxAttempts: 3 }, compensate }),
  ]);
  expect(await replay(await record(flow), flow)).toEqual({ matches: true, compared: 2 });
});

test('the parser that is given reads the flow and its sub-flows', async () => {
  const inner = { name: 'inner', steps: [call('a')] };
  const flow = flowOf([{ name: 'sub', flow: 'inner' }]);
  const recording = await record(flow, {}, [inner]);
  const folder = mkdtempSync(join(tmpdir(), 'bareflow-replay-'));
  const fileOf = (name) => {
    writeFileSync(join(folder, `${name}.yaml`), name);
    return join(folder, `${name}.yaml`);
  };
  const parser = { parse: (name) => ({ f: flow, inner })[name] };
  try {
    const report = await replay(recording, fileOf('f'), { flows: [fileOf('inner')], parser });
    expect(report).toEqual({ matches: true, compared: 1 });
  } finally {
    rmSync(folder, { recursive: true });
  }
});

describe('masked values', () => {
  const card = { number: '4242424242424242', valid: false, kind: 'visa', parts: [1, 2, 3] };
  const inputSchema = {
    type: 'object',
    properties: { memo: { type: 'string' }, card: { type: 'object', required: ['kind'] } },
  };
  const inner = { name: 'inner', inputSchema, steps: [call('inside')] };
  const flowWith = (text) =>
    flowOf(
      [
        call('guarded', {}, { when: '${card.valid}' }),
        call('unguarded', {}, { unless: '${card.valid}' }),
        {
          name: 'pick',
          switch: { value: '${card.kind}', cases: { amex: [call('x')], visa: [call('y')] } },
        },
        {
          name: 'each',
          forEach: { items: '${card.parts}', steps: [call('part', { n: '${item}' })] },
        },
        { name: 'sub', flow: 'inner', input: { card: '${card}' } },
        call('note', { text }),
      ],
      { sensitive: ['card'], inputSchema },
    );

  test('follow the recording through conditions, loops and schemas, and hide no other edit', async () => {
    const flow = flowWith('Paid with ${memo}');
    const recording = await record(flow, { card, memo: `card ${card.number}` }, [inner]);
    expect(JSON.stringify(recording)).not.toContain(card.number);
    expect(recording.input.card).toBe('[masked]');
    const reportOf = (edited) => replay(recording, edited, { flows: [inner] });

    expect(await reportOf(flow)).toEqual({ matches: true, compared: 8 });
    expect((await reportOf(flowWith('Paid with card 1234'))).matches).toBe(true);
    const { difference } = await reportOf(flowWith('Refunded to ${memo}'));
    expect(difference).toMatchObject({ kind: 'input', path: 'note' });
  });
});

test('a durable run replays with its signals, also before it has ended', async () => {
  const wait = { name: 'approval', waitFor: { signal: 'approved' }, output: { by: '${by}' } };
  const flow = flowOf([call('a', { n: 1 }), wait, call('b', { by: '${by}' })]);
  const durable = await startDurableTest({ flows: [flow], invoker: stubs() });
  const { runId } = await durable.runs.start('f');
  await durable.runs.signal(runId, 'approved', { by: 'finance' });
  const recording = json(await durable.runs.result(runId));
  await durable.close();
  expect(await replay(recording, flow)).toEqual({ matches: true, compared: 3 });

  const { beforeContext: _, ...first } = recording.trace.entries[0];
  const unfinished = {
    ...recording,
    status: 'waiting',
    output: undefined,
    trace: { entries: [first] },
  };
  expect(await replay(unfinished, flow)).toEqual({ matches: true, compared: 1 });
  expect((await replay(unfinished, flowOf([call('a', { n: 2 }), wait]))).matches).toBe(false);
  expect((await replay(unfinished, flowOf([wait, call('a', { n: 1 })]))).matches).toBe(false);
});

test.each([
  [() => '{}', /it must be an object/],
  [(run) => Promise.resolve(run), /has to be awaited/],
  [(run) => ({ ...run, trace: {} }), /trace\.entries must be a list/],
  [(run) => ({ ...run, input: undefined }), /input must be an object/],
  [(run) => ({ ...run, status: 'done' }), /status must be one of completed/],
  [(run) => ({ ...run, trace: { entries: [{ path: 'a' }] } }), /entries\[0\]\.attempt must be/],
  [
    (run) => ({ ...run, trace: { entries: [run.trace.entries[0], run.trace.entries[0]] } }),
    /repeats/,
  ],
])('malformed recording %# is refused', async (spoil, message) => {
  const flow = flowOf([call('a')]);
  await expect(replay(spoil(await record(flow)), flow)).rejects.toThrow(message);
});
