import { inspect } from 'node:util';
import { describe, expect, it, jest } from '@jest/globals';
import { verifyDefinitions } from '../../libs/analysis/src/internal.js';
import { FlowYamlParser } from '../../libs/runtime/src/index.js';
import { onEveryBackend, scene, waitFor } from './scene.js';

const approve = { type: 'object', required: ['by'], properties: { by: { type: 'string' } } };
const expense = {
  signals: { approve, reject: {} },
  steps: [waitFor('approve', { output: { approver: '${by}' } })],
};
const refusalOf = (sending) =>
  sending.then(
    () => undefined,
    (error) => error,
  );

onEveryBackend((backend) => {
  it('stores only a declared signal with a fitting payload', async () => {
    const { start, runs, store, end, reaches } = await scene(expense, {
      backend: await backend(),
    }).open();
    await start();
    await reaches('waiting');
    const before = await store.get('r');
    await expect(runs.signal('r', 'aprove', { by: 'Ada' })).rejects.toMatchObject({
      code: 'INVALID_INPUT',
      message: 'Flow "main" has no signal "aprove". Did you mean "approve"?',
    });
    await expect(runs.signal('r', 'approve', { by: 7 }, { id: 'a' })).rejects.toMatchObject({
      code: 'INVALID_INPUT',
      message:
        'Invalid payload for signal "approve" of flow "main": "by" must be string, but is a number',
      details: { problems: [{ path: 'by', message: 'must be string, but is a number' }] },
    });
    expect((await store.signals('r', 0)).items).toEqual([]);
    expect(await store.get('r')).toEqual(before);

    await runs.signal('r', 'reject', undefined, { id: 'r' });
    await runs.signal('r', 'reject', undefined, { id: 'r' });
    // The refusal has not used up its id, and a key that the schema does not name is let through.
    await runs.signal('r', 'approve', { by: 'Ada', note: 1 }, { id: 'a' });
    expect((await end()).context).toEqual({ approver: 'Ada' });
    expect((await store.signals('r', 0)).items).toHaveLength(2);
    await runs.signal('r', 'approve', { by: 'Ada' }, { id: 'a' });
    await expect(runs.signal('r', 'other')).rejects.toMatchObject({ code: 'RUN_ENDED' });
    await expect(runs.signal('x', 'other')).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
  });
});

async function started(main, options = {}) {
  const opened = await scene(main, { worker: false, ...options }).open();
  await opened.start();
  const refusal = (name, payload?) => refusalOf(opened.runs.signal('r', name, payload));
  return { ...opened, refusal };
}

describe('declared signals', () => {
  it.each([
    [approve, undefined, '"by" is required'],
    [approve, { bye: 'A' }, '"by" is required; "bye" is not a declared key (Did you mean "by"?)'],
    [
      { ...approve, additionalProperties: false },
      { bye: 'A' },
      '"by" is required; "bye" is not a declared key (Did you mean "by"?)',
    ],
    [
      { properties: { who: { ...approve, additionalProperties: false } } },
      { who: { by: 'A', department: 1 } },
      '"who.department" is not a declared key (Known: by.)',
    ],
    [{ minProperties: 1 }, {}, 'the payload must NOT have fewer than 1 properties'],
  ])('say what is wrong: %j with %j', async (schema, payload, text) => {
    const { refusal } = await started({ signals: { go: schema }, steps: [waitFor('go')] });
    expect((await refusal('go', payload)).message).toBe(
      `Invalid payload for signal "go" of flow "main": ${text}`,
    );
  });

  it("are those of the run's own definition, whatever the sender has loaded", async () => {
    const { open } = scene(expense, { worker: false });
    await (await open()).start();
    const later = await open({ main: { signals: { go: {} }, steps: [waitFor('go')] } });
    await later.runs.signal('r', 'reject');
    await expect(later.runs.signal('r', 'go')).rejects.toThrow('Known: approve, reject.');
  });

  it('include those of sub-flows, and the waits of flows that declare none', async () => {
    const subFlows = [
      { name: 'a', signals: { approve: { required: ['at'] }, a: {} }, steps: [waitFor('a')] },
      { name: 'b', steps: [waitFor('b'), waitFor('approve')] },
    ];
    const calls = subFlows.map(({ name }) => ({ name, flow: name }));
    const { refusal } = await started({ signals: { approve }, steps: calls }, { subFlows });
    expect(await refusal('a')).toBeUndefined();
    expect(await refusal('b', { any: 1 })).toBeUndefined();
    expect(await refusal('approve', { by: 'Ada', at: 1 })).toBeUndefined();
    expect((await refusal('approve')).message).toMatch(/"by" is required; "at" is required$/);
    expect((await refusal('constructor')).message).toMatch(/Known: approve, a, b.$/);

    const undeclared = await started([waitFor('own'), calls[0]], { subFlows });
    expect(await undeclared.refusal('own')).toBeUndefined();
    expect(await undeclared.refusal('other')).toMatchObject({ code: 'INVALID_INPUT' });
  });

  it('show no secret in a refusal', async () => {
    const properties = {
      code: { enum: ['right-secret'] },
      pins: { additionalProperties: { type: 'string' } },
      note: { type: 'number' },
    };
    const { refusal } = await started({
      sensitive: ['token', 'pins'],
      signals: { go: { properties, additionalProperties: false } },
      steps: [waitFor('go', { output: { token: '${code}' } })],
    });
    const error = await refusal('go', {
      code: 'wrong-secret',
      pins: { 'key-secret': 1 },
      note: 'any-secret',
      'wrong-secret': 1,
    });
    expect(error.details.problems).toHaveLength(4);
    expect(inspect(error, { depth: null }) + JSON.stringify(error)).not.toContain('-secret');
  });

  it('cost a flow without them nothing but the one write', async () => {
    const { open } = scene([waitFor('go')], { worker: false });
    await (await open()).start();
    const { runs, store } = await open({ main: expense });
    const spies = ['signal', 'get', 'definition'].map((method) => jest.spyOn(store, method));
    await runs.signal('r', 'anything', { by: 7 });
    expect(spies.map(({ mock }) => mock.calls.length)).toEqual([1, 0, 0]);
  });

  it.each([
    [{ type: 'text' }, 'signals.go is not a valid JSON Schema'],
    [{ requierd: ['by'] }, 'signals.go has the unknown keyword "requierd"'],
  ])('with the schema %j are reported, and no run starts', async (go, text) => {
    const flow = {
      name: 'main',
      signals: { go },
      steps: [waitFor('go', { output: { a: '${by}' } })],
    };
    const definition = new FlowYamlParser().parse(JSON.stringify(flow));
    const { diagnostics } = verifyDefinitions([definition], {});
    expect(diagnostics.filter(({ code }) => code === 'invalid-schema')).toMatchObject([
      { severity: 'error', message: expect.stringContaining(text) },
    ]);
    const { start, runs } = await scene(flow, { worker: false }).open();
    await expect(start()).rejects.toThrow(text);
    expect(await runs.get('r')).toBeUndefined();
  });
});
