import { inspect } from 'node:util';
import { describe, expect, it, jest } from '@jest/globals';
import fc from 'fast-check';
import { BusinessException } from '../../libs/core/src/index.js';
import { JournalCodec } from '../../libs/durable/src/codec/journal-codec.js';
import { everyValue, Money, valueTypes as moneyType } from './every-value.js';
import { meteredSqlite, QUIET } from './metered.js';
import { scene, step, undoneBy, waitFor } from './scene.js';

class Box {
  constructor(readonly content) {}
}
const valueTypes = [
  ...moneyType,
  { name: 'box', type: Box, toData: ({ content }) => content, fromData: (data) => new Box(data) },
];
const exactly = (value) =>
  inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });
const long = (letter, length = 5000) => letter.repeat(length);

/** Each kind of value that can be large, and the ones that are alike but must stay apart. */
const largeValues = () => ({
  text: `${long('t')}\0\ud800`,
  record: { small: everyValue(), $: 'ref', v: long('r'), shared: { a: 1 } },
  list: Array.from({ length: 600 }, (_, index) => index),
  bytes: [Buffer.alloc(3000, 1), new Uint8Array(3000).fill(1), new Float64Array(400).fill(1.5)],
  money: new Money(10n ** 600n),
  box: new Box({ inner: long('b') }),
  set: new Set([long('s'), ...[0, 1].flatMap(() => [[...Array(600)], Buffer.alloc(600)])]),
  map: new Map([0, 1].map(() => [{ [long('k', 600)]: 1 }, long('m')])),
});

function storedText(backend) {
  const bodies = backend.sql('select input as body from bareflow_runs');
  return [...bodies, ...backend.sql('select body from bareflow_journal')]
    .map(({ body }) => body)
    .join();
}
const copiesIn = (backend, text) => storedText(backend).split(text).length - 1;

describe('a large value', () => {
  const encryption = { keys: [{ id: 'one', key: '1'.repeat(64) }] };

  it.each([
    ['in the clear', undefined],
    ['encrypted', encryption],
  ])('of any type is stored once, %s, and is the same after a resume', async (_, encryption) => {
    const backend = meteredSqlite();
    const handOn = (name) => step(name, { input: { all: '${all}' }, output: { all: '${all}' } });
    const steps = [handOn('a'), handOn('again'), waitFor('go'), handOn('b'), handOn('c')];
    const { open, calls } = scene(steps, {
      backend,
      encryption,
      engine: { valueTypes },
      ops: { again: () => ({ all: largeValues() }), c: () => ({ all: largeValues() }) },
    });
    const api = await open({ worker: false });
    await api.start({ all: largeValues() });
    const inputSize = storedText(backend).length;
    const first = await open();
    await api.reaches('waiting');
    await first.host.close();
    await api.runs.signal('r', 'go');
    await open();
    const { context } = await api.end();

    const seen = [...calls.map(({ input }) => input.all), context.all];
    expect(seen.map(exactly)).toEqual(Array(5).fill(exactly(largeValues())));
    expect(storedText(backend).length - inputSize).toBeLessThan(4000);
    expect(copiesIn(backend, long('t'))).toBe(encryption ? 0 : 1);
  });

  it('of any shape comes out of a journal as it went in', async () => {
    const { host } = await scene([step('a')]).open({ worker: false, engine: { valueTypes } });
    const { codec } = host.services;
    const anything = fc.anything({
      key: fc.constantFrom('$', 'v', 'shared', '__proto__', '1', long('k', 300)),
      values: [
        fc.constantFrom(undefined, 'ref', 'sharing', long('x', 300), long('y', 512)),
        fc.constantFrom(300, 600).map((length) => Buffer.alloc(length)),
        fc.constantFrom(1, long('y', 512)).map((content) => new Box(content)),
      ],
      maxDepth: 3,
      withMap: true,
      withSet: true,
    });
    const roundTrip = fc.property(fc.array(anything, { minLength: 2, maxLength: 4 }), (values) => {
      const owned = [...values, ...values].map((v) => codec.validateAndCopy('input', { v }));
      const [writer, reader] = [new JournalCodec(codec, 'r'), new JournalCodec(codec, 'r')];
      expect(exactly(reader.decodeInput(writer.encodeInput(owned[0])))).toBe(exactly(owned[0]));
      for (const [seq, rawOutput] of owned.entries()) {
        const record = { kind: 'call', path: 'a', attempt: 1, at: 0, outcome: { rawOutput } };
        const read = reader.decodeRecord(seq, writer.encodeRecord(seq, record, true)).record;
        expect(exactly(read.outcome.rawOutput)).toBe(exactly(rawOutput));
        expect(exactly(record.outcome.rawOutput)).toBe(exactly(rawOutput));
      }
    });
    fc.assert(roundTrip, { seed: 1, numRuns: 80 });
  });

  it('is in memory once, live and resumed, when a step gives it anew each time', async () => {
    const fetch = step('fetch', { output: { page: '${page}' } });
    const { open } = scene([{ name: 'each', forEach: { items: [1, 2, 3], steps: [fetch] } }], {
      backend: meteredSqlite(),
      worker: QUIET,
      ops: {
        fetch: (_, { path }) => ({
          path,
          padding: long('p', 500),
          page: [{ a: long('a') }, ...Array(600).fill(0)],
        }),
      },
    });
    const worker = await open();
    await worker.start();
    for (const { trace } of [await worker.end(), await worker.end()]) {
      const pages = trace.entries.flatMap((entry) => [entry.rawOutput, entry.mappedOutput]);
      expect([pages.length, new Set(pages.map(({ page }) => page)).size]).toEqual([6, 1]);
    }
  });

  it('is stored as a step has changed it, and the original stays', async () => {
    const change = ({ bytes }) => ({ bytes: bytes.fill(2) });
    const { open } = scene(
      [step('change', { input: { bytes: '${bytes}' }, output: { changed: '${bytes}' } })],
      { backend: meteredSqlite(), ops: { change } },
    );
    const api = await open({ worker: false });
    await api.start({ bytes: Buffer.alloc(1000, 1) });
    await open();
    const { context } = await api.end();
    expect(context).toEqual({ bytes: Buffer.alloc(1000, 1), changed: Buffer.alloc(1000, 2) });
  });

  it('is stored once from the details of errors, which a retry can read', async () => {
    const backend = meteredSqlite();
    const details = { body: long('e') };
    const a = (_, { attempt }) => {
      if (attempt < 3) throw new BusinessException('no', { details });
    };
    const { open } = scene([step('a')], { backend, ops: { a } });
    const [worker, api] = [await open(), await open({ worker: false })];
    await worker.start();
    for (const _ of [1, 2]) {
      expect((await api.end()).error.cause.details).toEqual(details);
      await api.runs.retry('r');
    }
    expect([(await api.end()).status, copiesIn(backend, long('e'))]).toEqual(['completed', 1]);
  });

  it('is written again when a cancellation has refused the write that first held it', async () => {
    const backend = meteredSqlite();
    const { open, calls } = scene(
      [step('a', undoneBy('undoA', { input: { doc: '${doc}' } })), step('b')].map((each) => ({
        ...each,
        output: { doc: '${doc}' },
      })),
      { backend, worker: QUIET },
    );
    const api = await open({ worker: false });
    const a = () => api.runs.cancel('r').then(() => ({ doc: long('d') }));
    const worker = await open({ ops: { a } });
    const append = jest.spyOn(worker.store, 'append');
    await worker.start();
    const { status, trace } = await api.end();
    expect(await append.mock.results[0].value).toBe(false);
    expect([status, trace.entries[0].rawOutput.doc]).toEqual(['cancelled', long('d')]);
    expect([calls[1].input, copiesIn(backend, long('d'))]).toEqual([{ doc: long('d') }, 1]);
  });

  it('is compared by content when a run is started again', async () => {
    const { start } = await scene([step('a')]).open({ worker: false, engine: { valueTypes } });
    const reversed = (record) => Object.fromEntries(Object.entries(record).reverse());
    await start(largeValues());
    await expect(start(reversed(largeValues()))).resolves.toEqual({ runId: 'r', created: false });
    await expect(start({ ...largeValues(), box: new Box({ inner: long('c') }) })).rejects.toThrow(
      'exists already, with another input',
    );
  });

  it('that a journal of format 1 repeats is in memory once, and new records can follow', async () => {
    const backend = meteredSqlite();
    const read = (name) => step(name, { input: { list: '${list}' } });
    const { open, calls } = scene([read('a'), read('b'), waitFor('go'), read('c')], { backend });
    const list = Array.from({ length: 2000 }, (_, index) => index);
    const first = await open();
    await first.start({ list });
    await first.reaches('waiting');
    await first.host.close();
    // Format 1 has each value in place, and the input in the run's row.
    const inPlace = (text) => text.replaceAll(/{"\$":"ref","v":"[^"]+"}/g, JSON.stringify(list));
    for (const { seq, body } of backend.sql('delete from bareflow_journal returning seq, body')) {
      if (seq > 0)
        backend.sql(
          `insert into bareflow_journal (run, seq, body) values ('r', ${seq}, '${inPlace(body)}')`,
        );
    }
    backend.sql(`update bareflow_runs set uid = '', input = '${JSON.stringify({ list })}'`);
    expect(copiesIn(backend, JSON.stringify(list))).toBe(5);

    const api = await open({ worker: false });
    await api.runs.signal('r', 'go');
    await open();
    const [a, b, , c] = (await api.end()).trace.entries;
    expect(new Set([a, b].flatMap((e) => [e.evaluatedInput.list, e.rawOutput.list])).size).toBe(1);
    expect([calls.at(-1).input, c.rawOutput]).toEqual([{ list }, { list }]);
    expect(copiesIn(backend, JSON.stringify(list))).toBe(6);
  });

  it('ends a write at about a megabyte', async () => {
    const items = [...Array(30).keys()];
    const load = step('load', { input: { item: '${item}' } });
    const { open } = scene([{ name: 'each', forEach: { items, concurrency: 30, steps: [load] } }], {
      backend: meteredSqlite(),
      ops: { load: ({ item }) => ({ text: `${item}`.padEnd(110_000) }) },
    });
    const { store, start, end } = await open();
    const append = jest.spyOn(store, 'append');
    await start();
    await end();
    expect(Math.max(...append.mock.calls.map(([, , bodies]) => bodies.length))).toBe(10);
  });
});
