import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import pino from 'pino';
import { BusinessException, DefaultStepEvaluator } from '../../../core/src/index.js';
import { FlowExecutor, JsonLogFormatter, LoggingAdapter } from '../index.js';
import { CompositeFlowEngineEventListener, DefaultModuleResolver } from '../index.js';
import { DefaultStepInvoker } from '../index.js';
import { Scrubber } from '../../../core/src/internal.js';

const CARD = '4111-1111 "gold"';

/** Runs a flow, and gives the text of every way in which it can be shown. */
async function observe(flow, input, operations, options = {}, others = []) {
  const events = [];
  const lines = [];
  const logger = pino({ level: 'trace' }, { write: (line) => lines.push(line) });
  const executor = new FlowExecutor({
    flows: [{ name: 'f', ...flow }, ...others],
    invoker: new DefaultStepInvoker(new DefaultModuleResolver({ m: operations })),
    listener: new CompositeFlowEngineEventListener([
      { onEvent: (event) => events.push(event) },
      new LoggingAdapter({ logger, level: 'trace' }),
      new LoggingAdapter({ logger, level: 'trace', formatter: new JsonLogFormatter() }),
    ]),
    ...options,
  });
  let error;
  const result = await executor.execute('f', input).catch((thrown) => (error = thrown).result);
  if (error) logger.error(error);
  const { entries } = result.trace;
  const errors = [error, error?.cause, error?.cause.cause, ...entries.map((each) => each.error)];
  const text = [result, result.trace, ...entries, ...events, ...errors]
    .flatMap((each) => [JSON.stringify(each), inspect(each, { depth: null }), each?.stack])
    .concat(lines)
    .join('\n');
  return { result, error, text, shown: JSON.parse(JSON.stringify(result)) };
}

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

describe('Scrubber', () => {
  it.each([
    [['secret'], 'a secret, a secret', 'a [masked], a [masked]'],
    [['short'], 'too short', 'too short'],
    [['abcdef', 'abcdefgh'], '<abcdefgh>', '<[masked]>'],
    [['abcdefgh', 'efghijkl'], '<abcdefghijkl>', '<[masked]>'],
    [['$&.*(a|b)'], 'x$&.*(a|b)x', 'x[masked]x'],
  ])('%j in %j', (secrets, text, expected) => {
    const scrubber = new Scrubber();
    for (const secret of secrets) scrubber.add(secret);
    expect(scrubber.scrub(text)).toBe(expected);
  });
});
