import { Console } from 'node:console';
import { Writable } from 'node:stream';
import { describe, expect, test } from '@jest/globals';
import pino from 'pino';
import { BusinessException } from '../../../core/src/index.js';
import {
  DefaultModuleResolver,
  DefaultStepInvoker,
  FlowExecutor,
  JsonLogFormatter,
  KeyValueLogFormatter,
  LoggingAdapter,
} from '../index.js';

const step = {
  name: 'charge',
  module: 'payments',
  operation: 'charge',
  input: { card: '${card}' },
};

async function run(options, charge = () => ({ id: 'ch_1' })) {
  const failures = [];
  await new FlowExecutor({
    flows: [{ name: 'pay', steps: [step] }],
    invoker: new DefaultStepInvoker(new DefaultModuleResolver({ payments: { charge } })),
    listener: new LoggingAdapter(options),
    onListenerError: (error) => failures.push(error),
  })
    .execute('pay', { card: 'card-4242', big: 1n })
    .catch((error) => error.result ?? Promise.reject(error));
  expect(failures).toEqual([]);
}

function nestStyle() {
  const [lines, methods] = [[], []];
  const entries = ['error', 'warn', 'log', 'debug', 'verbose'].map((method) => [
    method,
    (line) => [lines.push(line), methods.push(method)],
  ]);
  return { lines, methods, logger: Object.fromEntries(entries) };
}

const decline = (message) => () => {
  throw new BusinessException(message, { code: 'DECLINED', details: { hint: 'private-hint' } });
};

function readKeyValues(line) {
  const pairs = [...line.matchAll(/(\w+)=("(?:[^"\\]|\\.)*"|[^\s"=]+)(?: |$)/gy)];
  expect(pairs.map(([pair]) => pair).join('')).toBe(line);
  return Object.fromEntries(
    pairs.map(([, key, value]) => [key, value.startsWith('"') ? JSON.parse(value) : value]),
  );
}

describe.each([
  ['key-value', new KeyValueLogFormatter(), readKeyValues],
  ['JSON', new JsonLogFormatter(), JSON.parse],
])('the %s formatter', (_, formatter, read) => {
  async function linesAt(level, ...rest) {
    const { logger, lines } = nestStyle();
    await run({ logger, level, formatter }, ...rest);
    return lines;
  }

  test.each([
    ['error', 'UnhandledError FlowEnd'],
    ['warn', 'BusinessError UnhandledError FlowEnd'],
    [undefined, 'FlowStart BusinessError StepEnd UnhandledError FlowEnd'],
    ['debug', 'FlowStart StepStart InvokeStart BusinessError StepEnd UnhandledError FlowEnd'],
  ])('level %s shows %s, with no payload', async (level, events) => {
    const lines = await linesAt(level, decline('no'));
    expect(lines.map((line) => read(line).event).join(' ')).toBe(events);
    expect(lines.join()).not.toMatch(/card-4242|private-hint/);
  });

  test('payloads appear at trace', async () => {
    expect((await linesAt('trace')).join()).toMatch(/card-4242.*ch_1/);
    expect((await linesAt('verbose', decline('no'))).join()).toContain('private-hint');
  });

  test.each([
    'a\nb\r',
    '" status="ok',
    'a status=ok',
    '\x1b[2J\x9b',
    '\u2028\u2029\x85\u202e',
    'a\\',
  ])('the text %j stays one value on one line', async (text) => {
    const [line] = await linesAt('error', decline(text));
    expect(line).toMatch(/^[ -~]+$/);
    expect(read(line)).toMatchObject({
      errorKind: 'business',
      errorCode: 'DECLINED',
      errorMessage: text,
    });
    expect(read(line)).not.toHaveProperty('status');
  });
});

test("a Nest-style logger is called by Nest's names", async () => {
  const { logger, methods } = nestStyle();
  await run({ logger, level: 'verbose' }, decline('no'));
  expect([...new Set(methods)]).toEqual(['log', 'debug', 'verbose', 'warn', 'error']);
});

test('pino gets each level', async () => {
  const records = [];
  const logger = pino({ level: 'trace' }, { write: (line) => records.push(JSON.parse(line)) });
  await run({ logger, level: 'trace' }, decline('100%s'));
  expect([...new Set(records.map(({ level }) => level))]).toEqual([30, 20, 10, 40, 50]);
  expect(records.find(({ level }) => level === 40).msg).toContain('errorMessage="100%s"');
});

test('a console prints lines and no stacks', async () => {
  let text = '';
  const stream = new Writable({ write: (chunk, _, done) => done(void (text += chunk)) });
  await run({ logger: new Console(stream), level: 'trace' });
  expect(text).toMatch(/^(event=.*\n){8}$/);
});

test('a formatter of your own cannot break the line', async () => {
  const { logger, lines } = nestStyle();
  await run({ logger, formatter: { format: () => 'a\nb' } });
  expect(lines[0]).toBe('a\\u000ab');
});

test('wrong options are refused at once', () => {
  expect(() => new LoggingAdapter({ logger: {} })).toThrow('option logger');
  expect(() => new LoggingAdapter({ logger: console, level: 'loud' })).toThrow('option level');
});

test('a lost race is no warning', async () => {
  const { methods, logger } = nestStyle();
  const race = [
    { name: 'nap', sleep: '1d' },
    { name: 'quick', set: {} },
  ];
  await new FlowExecutor({
    flows: [{ name: 'f', steps: [{ name: 'first', race }] }],
    invoker: { invoke: () => ({}) },
    listener: new LoggingAdapter({ logger }),
  }).execute('f');
  expect([...new Set(methods)]).toEqual(['log']);
});
