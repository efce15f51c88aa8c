import { describe, expect, it } from '@jest/globals';
import { BadRequestException } from '@nestjs/common';
import { BusinessException, SystemException } from '../../libs/core/src/index.js';
import { serialize } from '../../libs/core/src/internal.js';
import { linkedEntities } from '../support/linked-entities.js';
import { scene, step, waitFor } from './scene.js';

const TOKEN = 'made-up-token-123456';

/** Like an error of Axios, whose `toJSON()` includes the request. */
class ClientError extends Error {
  code = 'ERR_BAD_REQUEST';
  config = { auth: { password: TOKEN } };

  toJSON() {
    return { message: this.message, status: 402, config: this.config };
  }
}
const CLIENT_ERROR = { name: 'Error', message: 'refused', code: 'ERR_BAD_REQUEST' };

const declined = (details) => new BusinessException('Declined', { details });
const json = (value) => JSON.parse(JSON.stringify(serialize(value)));

const throwingAt = (key, error) =>
  Object.defineProperty(error, key, {
    enumerable: true,
    get() {
      throw new Error('The getter broke');
    },
  });

/** Fails a run with the error, and shows it as the worker had it and as another host reads it. */
async function failWith(error, flow = {}) {
  const { open } = scene({ steps: [step('a')], ...flow });
  const first = await open({ ops: { a: () => Promise.reject(error) } });
  await first.start();
  await first.reaches('failed');
  const inMemory = json(first.events.find((event) => event.error)).error;
  const second = await open();
  const readBack = json((await second.end()).error.cause);
  expect(readBack).toEqual(inMemory);
  return { shown: readBack, stored: (await second.store.journal('r')).items.join() };
}

describe.each([
  ['without secrets', {}],
  ['with secrets', { sensitive: ['card'] }],
])('an error in a flow %s', (_name, flow) => {
  it.each([
    ['as details', (error) => declined(error), { details: CLIENT_ERROR }],
    ['in details', (error) => declined({ all: [error] }), { details: { all: [CLIENT_ERROR] } }],
    ['as a cause', (error) => error, { cause: CLIENT_ERROR }],
    ['in a thrown object', (error) => ({ error }), { cause: { error: CLIENT_ERROR } }],
    ['in a list', (error) => new AggregateError([error]), { cause: { errors: [CLIENT_ERROR] } }],
  ])('is stored without its request when it is held %s', async (_place, hold, expected) => {
    const { shown, stored } = await failWith(hold(new ClientError('refused')), flow);
    expect(shown).toMatchObject(expected);
    expect(JSON.stringify(shown) + stored).not.toContain(TOKEN);
  });

  it('keeps the reasons of an AggregateError', async () => {
    const { shown } = await failWith(new AggregateError([new Error('v6'), 'v4']), flow);
    expect(shown.message).toBe('AggregateError: v6; v4');
    expect(shown.cause.errors).toEqual([{ name: 'Error', message: 'v6' }, 'v4']);
  });

  it('keeps the body of an HttpException', async () => {
    const { shown } = await failWith(new BadRequestException(['sku is missing']), flow);
    expect(shown.cause.details).toMatchObject({ statusCode: 400, message: ['sku is missing'] });
  });

  it.each(['name', 'message', 'stack', 'kind', 'code', 'details', 'errors', 'cause', 'other'])(
    'fails its run, and does not park it, when reading its %s throws',
    async (key) => {
      for (const error of [new TypeError('broke'), new SystemException('broke')]) {
        const { shown } = await failWith(throwingAt(key, error), flow);
        expect(shown.kind).toBe('system');
        expect(shown.message).toMatch(key === 'message' ? /unreadable/ : /^broke$/);
      }
    },
  );

  it('looks the same after a resume when it holds what is not data', async () => {
    const details = { at: new Date(0), retry() {}, pattern: /a/, plain: new Error('plain') };
    const error = declined(details);
    Object.assign(details, { details, error });
    const { shown } = await failWith(Object.assign(error, { cause: error }), flow);
    expect(shown.details).toMatchObject({ retry: '[function]', plain: { message: 'plain' } });
  });

  it('shows linked entities in its details briefly', async () => {
    const { shown } = await failWith(declined(linkedEntities(20)), flow);
    expect(shown.details.groups[0].name).toBe('group 0');
    expect(JSON.stringify(shown).length).toBeLessThan(100_000);
  });
});

it('an error that a step returns is shown like any other, and mappings read the rest', async () => {
  const steps = [
    step('a', { output: { error: '${error}', status: '${error.status}' } }),
    waitFor('go'),
    step('b', { input: { error: '${error}', status: '${status}', text: 'Got ${error}' } }),
  ];
  const ops = { a: () => ({ error: new ClientError('refused') }) };
  const { open, calls } = scene({ steps, evaluator: 'path' }, { ops });
  const { start, reaches, runs, end, events } = await open();
  await start();
  await reaches('waiting');
  await runs.signal('r', 'go');
  const result = await end();
  expect(json(result).context.error).toEqual(CLIENT_ERROR);
  expect(JSON.stringify([result, events])).not.toContain(TOKEN);
  expect(calls[1].input).toMatchObject({ status: 402, error: { message: 'refused', status: 402 } });
});
