import { expect, it } from '@jest/globals';
import { Controller, Get } from '@nestjs/common';
import { Exclude, Expose, instanceToPlain, Transform } from 'class-transformer';
import { serialize } from '../../libs/core/src/internal.js';
import { BusinessException, FlowEvents, RunFlow } from '../../src/index.js';
import { tempFile } from '../support/durable.js';
import { call, serve } from './support.js';

const HASH = 'not-for-clients';
const BROKEN = new BusinessException('broken');

class User {
  id = 1;
  // Bytes make the engine copy the record again for each step.
  avatar = Buffer.from('a');
  @Exclude() passwordHash = HASH;
}

const load = call('load', 'load', { output: { user: '${user}' } });
const check = call('check', 'check', { input: { user: '${user}' }, output: { user: '${user}' } });
const output = { user: '${user}' };
const flows = [
  { name: 'quick', steps: [load, check], output },
  { name: 'slow', steps: [load, { name: 'wait', waitFor: { signal: 'go' } }, check], output },
  { name: 'refused', steps: [call('refuse', 'refuse')] },
  { name: 'blamed', steps: [load, call('blame', 'blame', { input: output })] },
  { name: 'broken', steps: [load, call('fail', 'fail')] },
  { name: 'inputOnly', steps: [call('echo', 'echo')] },
];

@Controller('bareflow')
class Users {
  @Get('quick') @RunFlow('quick') quick() {}
  @Get('refused') @RunFlow('refused') refused() {}
}

function app(setup = {}) {
  const seen = [];
  const work = {
    blame: ({ user }) => Promise.reject(new BusinessException('no', { details: user })),
    fail: () => Promise.reject(BROKEN),
    load: () => ({ user: new User() }),
    check: (input) => (seen.push({ ...input.user }.passwordHash), input),
    refuse: () => Promise.reject(new BusinessException('no', { details: [new User()] })),
  };
  const metadata = { controllers: [Users] };
  return serve('express', { flows, work, metadata, ...setup }).then((all) => ({ ...all, seen }));
}

const SHOWN = { id: 1, avatar: 'YQ==' };

it('keeps an excluded field out of the answers of @RunFlow, and gives it to steps', async () => {
  const { request, seen } = await app();
  expect((await request('/quick')).body.output).toEqual({ user: SHOWN });
  expect((await request('/refused')).body.details).toEqual([SHOWN]);
  expect(seen).toEqual([HASH]);
});

it('keeps it out of the HTTP API, for runs that another app stored', async () => {
  const file = tempFile();
  const first = await app({ file, durable: { storeExecuted: true } });
  await first.executor.execute('quick', new User(), { runId: 'quick' });
  await first.runs.start('refused', {}, { runId: 'refused' });
  await first.runs.start('slow', new User(), { runId: 'slow', attributes: { by: new User() } });
  await first.reaches('refused', 'failed');
  await first.reaches('slow', 'waiting');
  await first.close();

  const { runs, get, seen } = await app({ file });
  await runs.signal('slow', 'go', new User());
  const result = await runs.result('slow');
  expect([...seen, result.context.passwordHash]).toEqual([HASH, HASH]);
  expect(JSON.stringify(result)).not.toContain(HASH);
  expect((await get('runs/slow')).body.output).toEqual({ user: SHOWN });
  expect((await get('runs')).text).not.toContain(HASH);
  for (const id of ['quick', 'refused', 'slow']) {
    for (const part of ['', '/export', '/events']) {
      const { text } = await get(`runs/${id}${part}`);
      expect(text).toContain(SHOWN.avatar);
      expect(text).not.toContain(HASH);
    }
  }
});

it('keeps it from a serializer that walks the fields of a result, an entry or an event', async () => {
  const { app: nest, executor, runs } = await app({ durable: { storeExecuted: true } });
  const events = [];
  nest.get(FlowEvents).events$.subscribe((event) => events.push(event));
  const resultOf = (ending) => ending.catch((error) => error.result);
  await runs.start('quick', {}, { runId: 'durable' });
  const results = [
    await executor.execute('quick', {}, { runId: 'executed' }),
    await executor.execute('inputOnly', new User()),
    await resultOf(executor.execute('refused')),
    await resultOf(executor.execute('blamed')),
    await runs.result('durable'),
    await runs.result('executed'),
  ];
  const walk = (value) =>
    Object(value) === value ? Object.keys(value).map((key) => walk(value[key])) : value;
  for (const shown of [...results, ...events]) {
    expect(JSON.stringify([walk(shown), instanceToPlain(shown)])).not.toContain(HASH);
  }
  expect(results[0].output.user.passwordHash).toBe(HASH);
  expect(results[3].trace.entries[1].error.details.passwordHash).toBe(HASH);
});

it('leaves the other fields and the errors of such a run as they are', async () => {
  const { executor } = await app();
  const { cause, result } = await executor.execute('broken').catch((error) => error);
  expect(cause).toBe(BROKEN);
  expect(Object.keys(result)).toContain('output');
  expect(Object.keys(result.trace.entries[0])).toContain('evaluatedInput');
});

it('takes a repeated start for the same, whether or not its fields were hidden', async () => {
  const { runs } = await app();
  const start = (user) => runs.start('slow', { user }, { runId: 'r' });
  await start(Object.assign({}, new User()));
  await expect(start(new User())).resolves.toMatchObject({ runId: 'r' });
  await expect(start({ id: 2 })).rejects.toMatchObject({
    code: 'RUN_CONFLICT',
  });
});

it('hides the fields that class-transformer hides', async () => {
  class Admin extends User {
    @Exclude({ toPlainOnly: true }) outgoing = 1;
    @Exclude({ toClassOnly: true }) incoming = 2;
  }
  @Exclude()
  class Account {
    @Expose() @Transform(({ value }) => value.trim()) name = 'a';
    balance = 3;
  }
  class Card {
    last4 = '4242';
    @Exclude() number = HASH;

    toJSON() {
      return { last4: this.last4, number: this.number };
    }
  }
  const { executor } = await app();
  for (const given of [new Admin(), new Account(), new Card()]) {
    const { context } = await executor.execute('quick', { given });
    const expected = Object.keys(instanceToPlain(given));
    expect(Object.keys(serialize(context.given))).toEqual(expected);
    expect(Object.keys(serialize(given))).toEqual(expected);
    expect(Object.keys(context.given)).toEqual(Object.keys(given));
  }
});
