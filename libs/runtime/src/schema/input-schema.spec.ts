import { describe, expect, it } from '@jest/globals';
import { z } from 'zod';
import { BusinessException, FlowDefinitionException } from '../../../core/src/index.js';
import { FlowEngine } from '../../../platform/src/index.js';
import { FlowExecutor } from '../flow-executor.js';
import { checkInputSchema } from './input-schema.js';
import { compileSchema } from './json-schema.js';

const step = { name: 'one', module: 'm', operation: 'op' };

function setUp(inputSchema, ...others) {
  const events = [];
  const executor = new FlowExecutor({
    flows: [{ name: 'f', inputSchema, steps: [step] }, ...others],
    invoker: { invoke: () => ({}) },
    listener: { onEvent: (event) => events.push(event.type) },
  });
  return { events, executor, run: (input) => executor.execute('f', input).catch((error) => error) };
}

const order = {
  type: 'object',
  required: ['id', 'email'],
  properties: {
    id: { type: 'integer' },
    email: { type: 'string', format: 'email' },
    speed: { enum: ['slow', 'fast'], default: 'slow' },
    lines: { type: 'array', items: { type: 'object', required: ['sku'] } },
  },
};

describe('inputSchema', () => {
  it('lets a valid input through as it is, without filling defaults', async () => {
    const result = await setUp(order).run({ id: 1, email: 'a@example.com' });
    expect(result.context).toEqual({ id: 1, email: 'a@example.com' });
  });

  it('lists every problem, coerces nothing and starts no run', async () => {
    const { run, events } = setUp(order);
    const error = await run({ id: '1', speed: 'warp', lines: [{}], emial: 'x' });
    expect(error).toBeInstanceOf(BusinessException);
    expect(error.code).toBe('INVALID_INPUT');
    expect(error.details.problems).toEqual([
      { path: 'email', message: 'is required' },
      { path: 'id', message: 'must be integer, but is text' },
      { path: 'speed', message: 'must be one of ["slow","fast"]' },
      { path: 'lines.0.sku', message: 'is required' },
      { path: 'emial', message: 'is not a declared key (Did you mean "email"?)' },
    ]);
    expect(error.message).toContain('"lines.0.sku" is required');
    expect(events).toEqual([]);
  });

  it.each(['paid', 'constructor', '__proto__'])('refuses the planted key %s', async (key) => {
    const error = await setUp(order).run({ id: 1, email: 'a@example.com', [key]: true });
    expect(error.details.problems.map(({ path }) => path)).toEqual([key]);
  });

  it('does not take an inherited property for a required key', async () => {
    const error = await setUp({ required: ['toString'] }).run({});
    expect(error.details.problems).toEqual([{ path: 'toString', message: 'is required' }]);
  });

  it('follows additionalProperties when it is set', async () => {
    const { run } = setUp({ additionalProperties: { type: 'number' } });
    expect((await run({ any: 1 })).status).toBe('completed');
    expect((await run({ any: 'x' })).code).toBe('INVALID_INPUT');
    const closed = await setUp({ additionalProperties: false }).run({ any: 1 });
    expect(closed.details.problems).toHaveLength(1);
  });

  it('counts keys that are declared through $ref, allOf and patterns', async () => {
    const { run } = setUp({
      $defs: { base: { properties: { a: true } } },
      allOf: [{ $ref: '#/$defs/base' }, { patternProperties: { '^x-': true } }],
    });
    expect((await run({ a: 1, 'x-b': 2 })).status).toBe('completed');
    expect((await run({ b: 1 })).code).toBe('INVALID_INPUT');
  });

  it('reads draft-07 when $schema names it', async () => {
    const { run } = setUp({
      $schema: 'http://json-schema.org/draft-07/schema#',
      properties: { pair: { items: [{ type: 'string' }, { type: 'number' }] } },
    });
    expect((await run({ pair: ['a', 'b'] })).details.problems[0].path).toBe('pair.1');
  });

  it("makes a sub-flow's mismatch the error of its step", async () => {
    const parent = { name: 'parent', steps: [{ name: 'child', flow: 'f', input: { id: 1 } }] };
    const error = await setUp(order, parent)
      .executor.execute('parent')
      .catch((thrown) => thrown);
    expect(error.result.status).toBe('failed');
    expect(error.cause).toMatchObject({ kind: 'business', code: 'INVALID_INPUT' });
  });

  it('refuses a schema with a misspelt keyword', async () => {
    const error = await (async () => setUp({ requierd: ['id'] }).run({}))().catch(
      (thrown) => thrown,
    );
    expect(error).toBeInstanceOf(FlowDefinitionException);
    expect(error.message).toContain('requierd');
  });

  it('is refused by a bare engine, which cannot honour it', async () => {
    const engine = new FlowEngine({ invoker: { invoke: () => ({}) } });
    const run = engine.execute({ name: 'f', inputSchema: order, steps: [step] }, {});
    await expect(run).rejects.toThrow('"inputSchema"');
  });
});

describe('a valid schema', () => {
  const text = { type: 'string' };
  const one = (v, more = {}) => ({ type: 'object', properties: { v }, ...more });
  const zod = (v, options = {}) => z.toJSONSchema(z.object({ v }), options);
  const draft = (path) => ({ $schema: `http://json-schema.org/${path}/schema#` });
  const ID = 'https://example.com/order';
  const list = {
    $id: 'list',
    items: { $dynamicRef: '#item' },
    $defs: { any: { $dynamicAnchor: 'item' } },
  };

  it.each([
    ['cents', one({ multipleOf: 0.01 }), 19.99, 19.991],
    ['computed cents', one({ multipleOf: 0.01 }), 35 * 0.01, 1e-12],
    ['a huge multiple', one({ multipleOf: 0.5 }), -1e308, 0.75],
    ['a reference to the root', one({ $ref: '#' }), { v: {} }, { v: 1 }],
    ['a reference to its own id', one({ $ref: ID }, { $id: ID }), {}, 1],
    ['an anchor on the root', one({ $ref: '#top' }, { $anchor: 'top' }), {}, 1],
    [
      'an anchor in a tuple',
      one({ prefixItems: [{ $anchor: 'a', ...text }, { $ref: '#a' }] }),
      ['a', 'b'],
      ['a', 1],
    ],
    ['keys behind an anchor', { $ref: '#a', $defs: { a: one(text, { $anchor: 'a' }) } }, 'a', 1],
    [
      'an id beside a reference',
      one({ $id: 'urn:x:y', $ref: '#/$defs/a', $defs: { a: text } }),
      'a',
      1,
    ],
    [
      'an escaped pointer',
      one({ $ref: '#/$defs/a~1b%20%25' }, { $defs: { 'a/b %': text } }),
      'a',
      1,
    ],
    [
      'a pointer into an extension',
      one({ $ref: '#/x-a/b' }, { 'x-a': { b: { $ref: '#/x-a/c' }, c: text } }),
      'a',
      1,
    ],
    [
      'a dynamic reference',
      one({ $ref: 'list' }, { $defs: { list, own: { $dynamicAnchor: 'item', ...text } } }),
      ['a'],
      [1],
    ],
    [
      'a reference to the meta-schema',
      one({ $ref: 'https://json-schema.org/draft/2020-12/schema' }),
      text,
      { type: 1 },
    ],
    ['an empty enum', one({ items: { enum: [] } }), [], [1]],
    [
      'a constant that looks like a schema',
      one({ const: { id: 1, $ref: 'x' } }),
      { id: 1, $ref: 'x' },
      {},
    ],
    ['annotations', one({ ...text, 'x-label': 'V', example: 'a', note: 'n', id: 'v' }), 'a', 1],
    ['nullable', one({ nullable: true, items: { ...text, nullable: true } }), [null], [1]],
    [
      'a key that also matches a pattern',
      one(text, { patternProperties: { '^v': { minLength: 1 } } }),
      'a',
      '',
    ],
    ['a format that is not checked', one({ ...text, format: 'iri' }), 'a', 1],
    ['a pattern that is not Unicode', zod(z.string().regex(new RegExp('^a\\-b$'))), 'a-b', 'ab'],
    ["zod's own format", zod(z.string().startsWith('ord_')), 'ord_1', '1'],
    ['draft-04', zod(z.number().gt(0), { target: 'draft-4' }), 1, 0],
    ['draft-06', one({ const: 1 }, draft('draft-06')), 1, 2],
    [
      'an anchor of draft-07',
      one({ $ref: '#a' }, { ...draft('draft-07'), definitions: { a: { $id: '#a', ...text } } }),
      'a',
      1,
    ],
    [
      'draft 2019-09',
      one({ $recursiveRef: '#' }, { ...draft('draft/2019-09'), $recursiveAnchor: true }),
      {},
      1,
    ],
  ])('loads and checks: %s', async (_, schema, valid, invalid) => {
    const { run } = setUp(schema);
    expect(await run({ v: valid })).toMatchObject({ status: 'completed' });
    expect((await run({ v: invalid })).code).toBe('INVALID_INPUT');
  });

  it('takes every price in cents', () => {
    const isValid = compileSchema({ multipleOf: 0.01 });
    const prices = Array.from({ length: 10_000 }, (_, cents) => cents / 100);
    expect(prices.filter((price) => !isValid(price))).toEqual([]);
    expect(isValid(0.005)).toBe(false);
    expect(isValid.errors[0].message).toBe('must be multiple of 0.01');
  });

  it("shares no id with another flow's schema", () => {
    compileSchema({ $defs: { a: { $id: ID } } });
    expect(() => compileSchema({ $ref: ID })).toThrow(ID);
  });

  it.each([
    [{ requierd: ['a'] }, 'error invalid-schema'],
    [{ $defs: { unused: { prefixItems: [{ minimun: 1 }] } } }, 'error invalid-schema'],
    [{ $ref: '#/$defs/absent' }, 'error invalid-schema'],
    [{ $schema: 'https://example.com/meta' }, 'error invalid-schema'],
    [{ descripton: 'a' }, 'warning ignored-keyword'],
    [one({ min: 1 }), 'warning ignored-keyword'],
    [{ else: {} }, 'warning ignored-keyword'],
    [one({ format: 'emial' }), 'warning unchecked-format'],
    [one({ format: 'iri' }), 'info unchecked-format'],
    [one({ 'x-requierd': 1, example: 1, deprecated: true, $anchor: 'a' }), ''],
    [zod(z.tuple([z.ulid(), z.e164(), z.base64()]).meta({ id: 'ids' })), ''],
  ])('reports %j as "%s"', (inputSchema, expected) => {
    const found = checkInputSchema({ name: 'f', inputSchema, steps: [step] });
    expect(found.map(({ severity, code }) => `${severity} ${code}`).join()).toBe(expected);
  });
});
