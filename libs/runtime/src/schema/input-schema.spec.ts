import { describe, expect, it } from '@jest/globals';
import { BusinessException, FlowDefinitionException } from '../../../core/src/index.js';
import { FlowEngine } from '../../../platform/src/index.js';
import { FlowExecutor } from '../flow-executor.js';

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
