import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { BusinessException, byReference } from '../../libs/core/src/index.js';
import { everyValue, Money, valueTypes } from './every-value.js';
import { scene, sqlite, step, undoneBy, waitFor } from './scene.js';

/** Tells apart what `toEqual` does not, such as the order of keys and of a Map. */
const exactly = (value) =>
  inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });

describe('a value', () => {
  it('is the same after a resume, from an input, an output or a signal', async () => {
    const { open, calls } = scene(
      [
        step('make', { output: { made: '${value}' } }),
        step('before', { input: { given: '${given}', made: '${made}' } }),
        waitFor('go', { output: { sent: '${value}' } }),
        step('after', { input: { given: '${given}', made: '${made}', sent: '${sent}' } }),
      ],
      { engine: { valueTypes }, ops: { make: () => ({ value: everyValue() }) } },
    );
    const { start, reaches, runs, end } = await open();
    await start({ given: everyValue() });
    await reaches('waiting');
    await runs.signal('r', 'go', { value: everyValue() });
    await end();
    const seen = calls.flatMap(({ input }) => Object.values(input));
    expect(seen.map(exactly)).toEqual(Array(5).fill(exactly(everyValue())));
  });

  it('of any shape comes out of the codec as it went in', async () => {
    const { host } = await scene([step('a')]).open({ worker: false, engine: { valueTypes } });
    const { codec } = host.services;
    const key = fc.oneof(fc.constantFrom('$', 'v', '__proto__', 'constructor', '1'), fc.string());
    const units = fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit));
    const anything = fc.anything({
      key,
      values: [
        fc.constantFrom(undefined, null, true, -0, 'record', 'undefined'),
        fc.double(),
        fc.string({ unit: units }),
        fc.bigInt().map((cents) => new Money(cents)),
      ],
      maxDepth: 4,
      withBigInt: true,
      withDate: true,
      withMap: true,
      withSet: true,
      withTypedArray: true,
      withNullPrototype: true,
      withSparseArray: true,
    });
    const roundTrip = fc.property(anything, (value) => {
      const owned = codec.validateAndCopy('input', { value });
      const stored = Buffer.from(codec.encode('r', 'input', owned)).toString();
      expect(stored).not.toContain('\0');
      expect(exactly(codec.decode('r', 'input', stored))).toBe(exactly(owned));
    });
    fc.assert(roundTrip, { seed: 1, numRuns: 500 });
  });

  it('that cannot be stored is an error that names its place', async () => {
    const { open } = scene([step('a', { output: { got: '${socket}' } })]);
    const { start, end, runs } = await open({ ops: { a: () => ({ socket: byReference({}) }) } });
    await expect(start({ order: { notify() {} } })).rejects.toThrow(/order\.notify/);
    await expect(start({ order: [byReference({})] })).rejects.toThrow(/order\[0\]/);
    expect(await runs.get('r')).toBeUndefined();
    await start();
    expect((await end()).error.message).toMatch(/Step "a".*got/);
  });

  it('over the size limit is refused, and a call that returned one is still undone', async () => {
    const undo = undoneBy('undoA', { input: { id: '${id}' } });
    const { open, calls } = scene([
      step('a', { retry: { maxAttempts: 3 }, output: { big: '${big}' }, ...undo }),
    ]);
    const big = 'é'.repeat(600);
    const ops = { a: () => ({ id: 7, big }) };
    const { start, end, runs } = await open({ maxValueBytes: 1000, ops });
    await expect(start({ big })).rejects.toThrow(/^input .*1000 bytes \(option maxValueBytes\)/);
    await expect(runs.signal('r', 'go', { big })).rejects.toThrow(/^payload is too large/);
    await start();
    expect((await end()).error.message).toMatch(/Step "a".*too large/);
    expect(calls.map(({ input }) => input)).toEqual([{}, { id: 7 }]);
  });
});

it('an error keeps its kind, code, details and cause', async () => {
  const cause = Object.assign(new TypeError('reset', { cause: { errno: 5n } }), { code: 'E' });
  const error = new BusinessException('no\0', { code: 'NO', details: everyValue(), cause });
  const { open } = scene([step('a')], { engine: { valueTypes } });
  const first = await open({ ops: { a: () => Promise.reject(error) } });
  await first.start();
  await first.end();
  const read = (await (await open()).end()).error.cause;
  expect(read).toBeInstanceOf(BusinessException);
  expect(read).toMatchObject({ kind: 'business', message: 'no\0', code: 'NO' });
  expect(exactly(read.details)).toBe(exactly(everyValue()));
  expect(read.cause).toMatchObject({ name: 'TypeError', code: 'E', cause: { errno: 5n } });
});

describe('a secret', () => {
  const SECRET = 'hunter2-hunter2';
  const steps = [
    step('a', { input: { renamed: '${card}' }, output: { kept: '${renamed}' } }),
    { name: 'go', waitFor: { signal: 'go', key: '${kept}' } },
    step('b', { input: { kept: '${kept}' } }),
  ];
  const b = ({ kept }) => Promise.reject(new BusinessException(`${kept} was declined`));
  const [OLD, NEW] = ['1', '2'].map((id) => ({ id, key: id.repeat(64) }));

  it('is masked in get, list and a result that is read back, but reaches the steps', async () => {
    const { open, calls } = scene({ steps, sensitive: ['card'] }, { ops: { b } });
    const { start, reaches, runs, events } = await open();
    await start({ card: SECRET });
    const waiting = await reaches('waiting');
    await runs.signal('r', 'go', {}, { key: SECRET });
    const failed = await reaches('failed');
    const error = await (await open()).runs.result('r').catch((thrown) => thrown);
    const shown = [waiting, failed, await runs.list(), error, error.result, events];
    expect(JSON.stringify(shown) + exactly(shown)).not.toContain(SECRET);
    expect(failed.error.message).toBe('[masked] was declined');
    expect([calls[1].input.kept, error.result.context.kept]).toEqual([SECRET, SECRET]);
  });

  it.each([
    ['is in the file without encryption', undefined, undefined, true],
    ['is nowhere in an encrypted file, across a rotation', [OLD], [NEW, OLD], false],
  ])('%s', async (_name, before, after, plain) => {
    const backend = sqlite();
    const { open } = scene(steps, { backend, ops: { b } });
    const first = await open({ encryption: before && { keys: before } });
    await first.start({ card: SECRET }, { attributes: { card: SECRET } });
    await first.reaches('waiting');
    await first.host.close();
    const next = await open({ encryption: after && { keys: after } });
    await next.runs.signal('r', 'go', { card: SECRET }, { key: SECRET });
    expect((await next.end()).error.message).toContain(SECRET);
    const folder = dirname(backend.file);
    const files = readdirSync(folder).map((name) => readFileSync(join(folder, name)));
    expect(Buffer.concat(files).includes(SECRET)).toBe(plain);
    const starts = (await next.store.journal('r')).items.map((body) => body.slice(0, 6));
    if (!plain) expect(starts).toEqual(['gcm:1:', 'gcm:2:', 'gcm:2:']);
  });

  it.each([
    ['missing', NEW, /not in encryption\.keys/],
    ['wrong', { ...NEW, id: OLD.id }, /does not decrypt/],
  ])('under a %s key parks its run, and loses nothing', async (kind, key, reason) => {
    const { open } = scene([step('a')]);
    await (await open({ worker: false, encryption: { keys: [OLD] } })).start({ card: SECRET });
    const keyless = await open({ encryption: { keys: [key] } });
    expect((await keyless.reaches('parked')).reason).toMatch(reason);
    await keyless.host.close();
    const next = await open({ encryption: { keys: [OLD] } });
    if (kind === 'wrong') await next.runs.retry('r');
    expect((await next.end()).context).toEqual({ card: SECRET });
  });
});
