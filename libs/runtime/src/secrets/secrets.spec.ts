import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import * as v from 'valibot';
import { z } from 'zod';
import { observe, walked } from '../../../../test/secrets/observe.js';
import { BusinessException, byReference, DefaultStepEvaluator } from '../../../core/src/index.js';
import { FlowEngine } from '../../../platform/src/index.js';
import { withContract } from '../modules/operation-contract.js';
import { DefaultModuleResolver, DefaultStepInvoker, FlowExecutor } from '../index.js';

const CARD = '4111-1111 "gold"';

const call = (name, more) => ({ name, module: 'm', operation: name, ...more });

describe('sensitive', () => {
  it('masks a number that is a secret under any key, and no number that merely holds it', async () => {
    const { shown } = await observe(
      { sensitive: ['account'], steps: [call('pay', { input: { account: '${account}' } })] },
      { account: 31415926 },
      { pay: ({ account }) => ({ debited: account, at: 1314159260 }) },
    );
    expect(shown.trace.entries[0].rawOutput).toEqual({ debited: '[masked]', at: 1314159260 });
  });

  it('masks a key at any depth, while steps and the caller get the real value', async () => {
    let received;
    const { result, text, shown } = await observe(
      { sensitive: ['pin'], steps: [call('pay', { input: { order: '${order}' } })] },
      { order: { id: 'visible', cards: [{ pin: 'z9z' }], byName: new Map([['pin', 'y8y']]) } },
      { pay: (input) => void (received = input) },
    );
    expect(text).not.toMatch(/z9z|y8y/);
    expect(shown.context.order).toEqual({
      id: 'visible',
      cards: [{ pin: '[masked]' }],
      byName: { pin: '[masked]' },
    });
    expect(received.order.cards[0].pin).toBe('z9z');
    expect(result.context.order.cards[0].pin).toBe('z9z');
  });

  it('follows a short secret through renames, loops, sub-flows and compensations', async () => {
    const child = {
      name: 'child',
      steps: [call('echo', { input: { deep: '${inner}' } })],
      output: { back: '${inner}' },
    };
    const undo = { module: 'm', operation: 'echo', input: { undoWith: '${copy}' } };
    const { text, result } = await observe(
      {
        sensitive: ['pins'],
        evaluator: 'path',
        steps: [
          call('echo', {
            input: { body: { code: 'is ${pins[0]}' }, first: '${pins[0]}' },
            output: { copy: '${first}' },
            compensate: undo,
          }),
          { name: 'sub', flow: 'child', input: { inner: '${copy}' }, output: { again: '${back}' } },
          {
            name: 'each',
            forEach: {
              items: '${pins}',
              as: 'one',
              steps: [call('use', { input: { given: '${one}' } })],
              collect: { used: '${one}' },
            },
          },
          { name: 'route', switch: { value: '${again}', cases: {} } },
        ],
      },
      { pins: ['z9z'] },
      { echo: (input) => input, use: () => ({}) },
      {},
      [child],
    );
    expect(result.context).toMatchObject({ copy: 'z9z', again: 'z9z', used: ['z9z'] });
    expect(result.trace.entries.at(-1).evaluatedInput).toEqual({ undoWith: 'z9z' });
    expect(text).not.toContain('z9z');
  });

  it('masks the raw output that a sensitive key is taken from', async () => {
    const { text, shown } = await observe(
      { sensitive: ['token'], steps: [call('login', { output: { token: '${value}' } })] },
      {},
      { login: () => ({ value: 'z9z', user: 'ann' }) },
    );
    expect(text).not.toContain('z9z');
    expect(shown.trace.entries[0].rawOutput).toEqual({ value: '[masked]', user: 'ann' });
  });

  it('scrubs errors, their causes and a value that a step echoes under another key', async () => {
    const thrown = Object.assign(new Error(`No such card: ${CARD}`), {
      request: { body: JSON.stringify({ CARD }), url: `/cards/${encodeURIComponent(CARD)}` },
    });
    const { text, error } = await observe(
      { sensitive: ['card'], steps: [call('look'), call('pay', { input: { card: '${card}' } })] },
      { card: CARD },
      { look: () => ({ note: `paid by ${CARD}` }), pay: () => Promise.reject(thrown) },
    );
    expect(text).not.toContain('4111');
    expect(error.cause.message).toContain('No such card: [masked]');
    expect(thrown.message).toContain(CARD);
  });

  it("keeps an error's class, code and real details for the caller", async () => {
    class Declined extends BusinessException {}
    const { text, error } = await observe(
      { sensitive: ['pin'], steps: [call('pay')] },
      {},
      { pay: () => Promise.reject(new Declined('No', { code: 'NO', details: { pin: 'z9z' } })) },
    );
    expect(text).not.toContain('z9z');
    expect(error.cause).toBeInstanceOf(Declined);
    expect(error.cause).toMatchObject({ kind: 'business', code: 'NO', details: { pin: 'z9z' } });
  });

  it("leaves the run's own fields alone when a sensitive key has their name", async () => {
    const { shown } = await observe(
      { sensitive: ['status', 'path'], steps: [call('pay')] },
      { status: 'z9z' },
      { pay: () => ({}) },
    );
    expect(shown).toMatchObject({ status: 'completed', context: { status: '[masked]' } });
    expect(shown.trace.entries[0].path).toBe('pay');
  });

  it('masks every mapped key under an evaluator that cannot say what it reads', async () => {
    const flat = new DefaultStepEvaluator();
    const evaluator = {
      evaluateInput: (...given) => flat.evaluateInput(...given),
      evaluateOutput: (...given) => flat.evaluateOutput(...given),
    };
    const { text } = await observe(
      { sensitive: ['pin'], steps: [call('pay', { input: { code: '${pin}' } })] },
      { pin: 'z9z' },
      { pay: () => ({}) },
      { evaluator },
    );
    expect(text).not.toContain('z9z');
  });
});

describe('a serializer that walks fields', () => {
  const pay = {
    sensitive: ['card'],
    steps: [call('pay', { input: { card: '${card}' }, output: { id: '${id}' } })],
    output: { id: '${id}' },
  };

  it('gets the fields that hold no secret, while the others are read by name', async () => {
    const { result, events } = await observe(pay, { card: CARD }, { pay: () => ({ id: 7 }) });
    const [entry] = result.trace.entries;
    const { context, output } = result;
    expect({ context, output }).toEqual({ context: { card: CARD, id: 7 }, output: { id: 7 } });
    expect({ ...result }).toMatchObject({ status: 'completed', output: { id: 7 } });
    expect(Reflect.ownKeys(result)).not.toContain('context');
    expect({ ...entry }).toMatchObject({ rawOutput: { id: 7 }, mappedOutput: { id: 7 } });
    expect(Reflect.ownKeys(entry)).not.toContain('evaluatedInput');
    expect(entry).toMatchObject({ evaluatedInput: { card: CARD } });
    expect(events[0]).toMatchObject({ type: 'FlowStart', input: { card: CARD } });
    expect(events.find(({ type }) => type === 'StepEnd').entry).toBe(entry);
    expect(() => (result.context = {})).toThrow(TypeError);
  });

  it('gets nothing that is too large to search, or passed by reference', async () => {
    for (const note of [`${'x'.repeat(20_000)}${CARD}`, byReference({ toString: () => CARD })]) {
      const { result } = await observe(pay, { card: CARD }, { pay: () => ({ note }) });
      expect(Object.keys(result.trace.entries[0])).not.toContain('rawOutput');
    }
  });

  it('gets no secret that the run recognised only later', async () => {
    const undo = { module: 'm', operation: 'undo' };
    const { result, error } = await observe(
      { sensitive: ['card'], steps: [call('look', { compensate: undo }), call('pay')] },
      {},
      {
        look: () => ({ note: CARD }),
        pay: () => Promise.reject(new Error(CARD)),
        undo: () => ({ card: CARD }),
      },
    );
    expect(
      walked(result) + error.stack + error.cause.stack + error.cause.cause.message,
    ).not.toContain('4111');
  });

  it("gets no secret from an error's code, or from the error of an inner run", async () => {
    const decline = () =>
      Promise.reject(new BusinessException('No', { code: CARD, details: { CARD } }));
    const inner = await observe(pay, { card: CARD }, { pay: decline });
    const outer = await observe(
      { ...pay, sensitive: ['pin'] },
      {},
      { pay: () => Promise.reject(inner.error) },
    );
    expect(inner.text + outer.text).not.toContain('4111');
    expect(inner.error.code).toBe(CARD);
  });
});

describe('credentials in HTTP headers', () => {
  const TOKEN = 'z9z-0123456789abcdef';
  const get = { steps: [call('get')] };

  it.each([
    { config: { headers: { Authorization: TOKEN } } },
    { config: { auth: { username: 'ann', password: TOKEN } } },
    { headers: { 'X-API-Key': 'z9z', 'set-cookie': ['a=z9z'] } },
    { headers: { 'set-cookie': [`sid=${TOKEN}; Path=/`] }, echo: TOKEN },
    { headers: new Map([['cookie', TOKEN]]) },
    { headers: [['authorization', TOKEN]] },
    { headers: [{ name: 'Cookie', value: TOKEN }] },
    { rawHeaders: ['Accept', '*/*', 'Authorization', TOKEN] },
    { _header: `GET / HTTP/1.1\r\nAuthorization: ${TOKEN}\r\n\r\n` },
    { authorization: `Bearer ${TOKEN}`, echo: `no such token: ${TOKEN}` },
  ])('are masked in %j, returned or thrown', async (response) => {
    const returned = await observe(get, {}, { get: () => response });
    const thrown = await observe(
      get,
      {},
      { get: () => Promise.reject(Object.assign(new Error('401'), response)) },
    );
    expect(returned.text + thrown.text).not.toContain('z9z');
    expect(returned.result.trace.entries[0].rawOutput).toEqual(response);
    expect(thrown.error.cause.cause).toMatchObject(response);
  });

  it.each([
    new Error(`curl -H 'Authorization: Bearer ${TOKEN}' failed`),
    Object.assign(new Error(TOKEN), {
      request: new Request('http://host', { headers: { 'x-api-key': TOKEN } }),
    }),
  ])('are masked in an error that quotes them or holds a Request', async (error) => {
    const { text } = await observe(get, {}, { get: () => Promise.reject(error) });
    expect(text).not.toContain('z9z');
  });

  it.each(['flat', 'path'])(
    'are masked where a %s mapping makes them, also by a bare engine',
    async (evaluator) => {
      const steps = [call('get', { input: { 'x-api-key': '${key}' } })];
      const engine = new FlowEngine({ invoker: { invoke: async () => ({}) } });
      const result = await engine.execute({ name: 'f', evaluator, steps }, { key: TOKEN });
      expect(JSON.stringify(result) + walked(result)).not.toContain('z9z');
    },
  );

  it('are masked in the steps before the one that sent them', async () => {
    const { result } = await observe(
      { steps: [call('login'), call('get')] },
      {},
      { login: () => ({ jwt: TOKEN }), get: () => ({ authorization: `Bearer ${TOKEN}` }) },
    );
    expect(JSON.stringify(result) + walked(result)).not.toContain('z9z');
  });

  it('leave a run alone that only has such words', async () => {
    const data = { authorization: 'A-123456', cookie: 'chocolate', headers: ['name', 'price'] };
    const thrown = new BusinessException('Card authorization: declined_by_the_issuer', {
      details: data,
    });
    const { result, error, shown } = await observe({ steps: [call('get'), call('pay')] }, data, {
      get: () => data,
      pay: () => Promise.reject(thrown),
    });
    expect(shown.context).toEqual(data);
    expect({ ...result }.context).toEqual(data);
    expect(error.cause).toBe(thrown);
  });
});

describe('a refusal', () => {
  it("by inputSchema has neither a secret's choices nor its keys", async () => {
    const properties = {
      tier: { enum: ['gold', 'iron'] },
      size: { enum: ['S', 'M'] },
      cards: {
        type: 'object',
        properties: { main: { type: 'string' } },
        additionalProperties: false,
      },
    };
    const steps = [call('pay', { input: { level: '${tier}' } })];
    const executor = new FlowExecutor({
      flows: [
        {
          name: 'f',
          sensitive: ['level', 'cards'],
          inputSchema: { type: 'object', properties },
          steps,
        },
      ],
      invoker: { invoke: async () => ({}) },
    });
    const input = { tier: 'tin', size: 'L', cards: { main: 1, z9z: 'x' } };
    const error = await executor.execute('f', input).catch((thrown) => thrown);
    expect(inspect(error, { depth: null })).not.toMatch(/gold|iron|"tin"|z9z/);
    expect(error.message).toContain('"tier" must be one of the allowed values');
    expect(error.message).toContain('"size" must be one of ["S","M"]');
    expect(error.message).toContain('"cards.main" must be string');
  });

  it.each([
    z.object({ tier: z.enum(['gold', 'iron']), size: z.enum(['XXS']) }),
    v.object({ tier: v.picklist(['gold', 'iron']), size: v.picklist(['XXS']) }),
  ])("by an operation's schema has neither a secret nor its choices", async (input) => {
    const { text, error } = await observe(
      { sensitive: ['tier'], steps: [call('pay', { input: { tier: '${tier}', size: 'L' } })] },
      { tier: 'z9z' },
      { pay: withContract('m.pay', { input }, () => ({})) },
    );
    expect(text).not.toMatch(/gold|iron|z9z/);
    expect(error.message).toMatch(/tier: .*size: .*XXS/);
  });
});

describe('a message that quotes a long secret shows no part of it', () => {
  const token = `zq7xk-${'0123456789'.repeat(8)}`;
  const fail = () => Promise.reject(new Error('failed'));
  const texts = Object.assign(new DefaultStepEvaluator(), { evaluateInput: () => `is ${token}` });
  const classifying = new DefaultStepInvoker(new DefaultModuleResolver({ m: { a: fail } }), {
    classifyError: () => token,
  });

  it.each([
    ['a condition that is text', { when: '${note}' }, {}, 'must give true'],
    ['a condition that is a map', { when: '${byToken}' }, {}, 'a map with a long key'],
    ['an evaluator that gives text', { input: { a: 1 } }, { evaluator: texts }, '89 characters'],
    ['a classifier that gives text', {}, { invoker: classifying }, '86 characters'],
  ])('%s', async (_, step, options, expected) => {
    const flow = { sensitive: ['token'], steps: [call('a', step)] };
    const input = { token, note: `is ${token}`, byToken: { [token]: 1 } };
    const { text, error } = await observe(flow, input, { a: fail }, options);
    expect(error.message).toContain(expected);
    expect(text).not.toContain('zq7xk');
  });
});

it.each([
  ['declined', 'CARD_DECLINED', 'CARD_DECLINED'],
  ['DECLINED', 'CARD_DECLINED', 'CARD_[masked]'],
  ['abc123def', 'CARD_ABC123DEF', 'CARD_[masked]'],
])('with the secret %s, the code %s shows as %s', async (card, code, shown) => {
  const pay = () => Promise.reject(new BusinessException(`${code} it was`, { code }));
  const flow = { sensitive: ['card'], steps: [{ name: 'pay', module: 'm', operation: 'pay' }] };
  const { error } = await observe(flow, { card }, { pay });
  expect(JSON.parse(JSON.stringify(error.cause))).toMatchObject({
    code: shown,
    message: 'CARD_[masked] it was',
  });
});
