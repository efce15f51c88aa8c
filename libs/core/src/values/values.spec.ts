import { Readable } from 'node:stream';
import { runInNewContext } from 'node:vm';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { SystemException } from '../errors.js';
import { resolveLimits } from '../../../platform/src/internal.js';
import { frozenCopy, describeMarker, findMarker } from './frozen-copy.js';
import { readInstant } from './instant.js';
import { defensiveCopy } from './defensive-copy.js';
import { byReference, TOO_DEEP } from './ownership.js';
import { serialize, TOO_LARGE } from './serialize.js';

const policy = { limits: resolveLimits(), valueTypes: [] };
const take = (value, extra = {}) => frozenCopy(value, { ...policy, ...extra });
const fault = (value, extra = {}) => describeMarker('v', findMarker(take(value, extra)));
const nest = (levels, leaf, wrap = (inner) => [inner]) =>
  Array.from({ length: levels }).reduce(wrap, leaf);
const twice = (inner) => [inner, inner];
const revoked = () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
};
const anything = fc.anything({
  withBigInt: true,
  withDate: true,
  withMap: true,
  withSet: true,
  withTypedArray: true,
});

class Money {
  constructor(public cents) {}
}
class Tip extends Money {}
const valueType = (type) => ({
  name: type.name,
  type,
  toData: (money) => money.cents,
  fromData: (cents) => new type(cents),
});

describe('capture', () => {
  it('gives an equal value for any data, and shares it from then on', () => {
    const holds = (value) => {
      const owned = take({ value });
      expect(owned).toEqual({ value });
      expect(take(owned)).toBe(owned);
      expect(defensiveCopy(owned, policy)).toEqual({ value });
    };
    fc.assert(fc.property(anything, holds), { seed: 1, numRuns: 200 });
  });

  it('freezes the copy at every level and leaves the original free', () => {
    const given = { list: [{ n: 1 }], at: new Date(5), map: new Map([['k', {}]]), set: new Set() };
    const owned = take(given);
    given.list[0].n = 2;
    given.at.setTime(6);
    given.set.add(1);
    expect([owned.list[0].n, +owned.at, owned.set.size]).toEqual([1, 5, 0]);
    for (const change of [
      () => owned.list.push(1),
      () => (owned.list[0].n = 3),
      () => owned.at.setFullYear(2000),
      () => owned.map.clear(),
      () => (owned.map.get('k').n = 1),
      () => owned.set.add(1),
    ]) {
      expect(change).toThrow(/read only|not extensible/);
    }
  });

  it('copies what the user froze, whose inside may still change', () => {
    const given = Object.freeze({ inner: { n: 1 } });
    const owned = take(given);
    given.inner.n = 2;
    expect(owned.inner.n).toBe(1);
  });

  it('copies each kind of bytes into memory of its own', () => {
    const buffer = Buffer.from([1, 2, 3]);
    const memory = new Uint8Array([1, 2, 3]).buffer;
    const owned = take({ buffer, memory, view: new DataView(memory, 1, 1) });
    buffer.fill(0);
    new Uint8Array(memory).fill(0);
    expect(owned.buffer.toString('hex')).toBe('010203');
    expect([...new Uint8Array(owned.memory)]).toEqual([1, 2, 3]);
    expect([owned.view.byteLength, owned.view.getUint8(0)]).toEqual([1, 2]);
  });

  it('keeps the types of another realm', () => {
    const owned = take(
      runInNewContext(`({ list: [{}], at: new Date(5), map: new Map([[1, 2]]), set: new Set([1]),
        bytes: new Uint8Array([7]), dto: new (class { n = 1 })() })`),
    );
    expect({ ...owned, bytes: [...owned.bytes] }).toEqual({
      list: [{}],
      at: new Date(5),
      map: new Map([[1, 2]]),
      set: new Set([1]),
      bytes: [7],
      dto: { n: 1 },
    });
  });

  it('makes other instances their toJSON(), else their own fields', () => {
    class Hidden {
      secret = 1;
      toJSON() {
        return { shown: 2 };
      }
    }
    expect(take([new Hidden(), new URL('file:///a'), new Money(5)])).toStrictEqual([
      { shown: 2 },
      'file:///a',
      { cents: 5 },
    ]);
  });

  it('keeps a registered class: the nearest one, and a kind of list too', () => {
    class Stack extends Array {}
    const stack = { name: 'S', type: Stack, toData: (s) => [...s], fromData: (d) => Stack.from(d) };
    const given = [new Money(1), new Tip(2), Stack.from([3])];
    const owned = take(given, { valueTypes: [valueType(Money), valueType(Tip), stack] });
    given[0].cents = 9;
    expect(owned.map((each) => each.constructor)).toEqual([Money, Tip, Stack]);
    expect(owned[0].cents).toBe(1);
  });

  it('treats __proto__ as a key and reads a getter once', () => {
    let reads = 0;
    const given = JSON.parse('{"__proto__":{"admin":true}}');
    Object.defineProperty(given, 'n', { enumerable: true, get: () => ++reads });
    const owned = take(given);
    expect([Object.keys(owned), owned.admin, reads]).toEqual([['__proto__', 'n'], undefined, 1]);
  });

  const cycle = {};
  cycle.self = cycle;
  const throwing = {
    get n() {
      throw new Error('no');
    },
  };
  it.each([
    ['v.a[0] is a function', () => [() => 1]],
    ['v.a is a symbol', () => Symbol('s')],
    ['v.a is a stream', () => Readable.from([])],
    ['v.a is a promise', () => Promise.resolve()],
    ['v.a.self is a cycle', () => cycle],
    ['v.a is an instance of WeakMap with no fields', () => new WeakMap()],
    ['v.a.k is a function', () => new Map([['k', () => 1]])],
    ['v.a is an object that throws when read (no)', () => throwing],
    ['v.a is an object that throws when read', revoked],
    ['mostly holes', () => Object.assign([], { 4_000_000_000: 1 })],
  ])('marks what is not data: %s', (text, make) => {
    expect(fault({ a: make() })).toContain(text);
  });

  it('allows exactly maxValueDepth levels, owned ones included', () => {
    const deepest = take(nest(200, 1));
    expect(findMarker(deepest)).toBeUndefined();
    expect(fault(nest(100_000, 1))).toContain('the limit is 200 (option limits.maxValueDepth)');
    expect(fault([deepest])).toContain('nested too deeply');
  });

  it('passes a byReference object untouched, unless it has to be stored', () => {
    const handle = byReference({ close() {} });
    expect(take({ handle }).handle).toBe(handle);
    expect(Object.isFrozen(handle)).toBe(false);
    expect(fault(take({ handle }), { stored: true })).toContain('v.handle is an object passed');
    expect(() => byReference('id')).toThrow('byReference() takes an object, not the text "id"');
  });
});

describe('parts that are shared at every level', () => {
  it('are captured and lent without multiplying', () => {
    const owned = take(nest(100, Buffer.from('a'), twice));
    expect(findMarker(owned)).toBeUndefined();
    const leafOf = (value) => nest(100, value, (outer) => outer[1]);
    leafOf(defensiveCopy(owned, policy)).fill(0);
    expect(String(leafOf(owned))).toBe('a');
  });

  const endless = () => ({
    get left() {
      return endless();
    },
    get right() {
      return endless();
    },
  });
  it.each([
    ['at uneven depths', () => nest(150, 1, (inner) => [inner, [inner]])],
    ['and owned already', () => nest(100, take(nest(150, 1, twice)))],
    ['and made on demand', endless],
  ])('are refused promptly when too deep %s', (_, make) => {
    const owned = take({ deep: make(), id: 7 });
    expect(findMarker(owned, TOO_DEEP).marker.reason).toContain('nested too deeply');
    expect(owned.id).toBe(7);
  });

  it('are searched promptly for a reference that cannot be stored', () => {
    expect(fault(take(nest(100, byReference({}), twice)), { stored: true })).toContain('durable');
  });

  it('are shown up to a budget, indented too', () => {
    expect(JSON.stringify(serialize(nest(150, 1, twice)), null, 1).includes(TOO_LARGE)).toBe(true);
  });
});

describe('lend', () => {
  it('copies only what cannot be frozen, wherever it lies', () => {
    const typed = { ...policy, valueTypes: [valueType(Money)] };
    const given = { plain: {}, map: new Map([['k', new Set([Buffer.from('a')])]]) };
    const owned = frozenCopy({ ...given, price: new Money(1) }, typed);
    const lent = defensiveCopy(owned, typed);
    [...lent.map.get('k')][0].fill(0);
    lent.price.cents = 2;
    expect(owned).toEqual({ ...given, price: new Money(1) });
    expect(lent.plain).toBe(owned.plain);
    expect(Object.isFrozen(lent)).toBe(true);
    expect(() => lent.map.clear()).toThrow('read only');
  });
});

describe('show', () => {
  const cycle = [];
  cycle.push(cycle);
  it.each([
    ['a BigInt', () => 10n ** 20n, '100000000000000000000'],
    ['a Date', () => new Date(0), '1970-01-01T00:00:00.000Z'],
    ['an invalid Date', () => new Date(Number.NaN), null],
    ['bytes', () => Buffer.from('hi'), 'aGk='],
    ['a Set', () => new Set([1]), [1]],
    ['a Map of text keys', () => new Map([['a', 1]]), { a: 1 }],
    ['any other Map', () => new Map([[1, 2]]), [[1, 2]]],
    ['a cycle', () => cycle, ['[cycle]']],
    ['a revoked proxy', revoked, '[unreadable]'],
    ['a toJSON that throws', () => ({ toJSON: () => JSON.parse('') }), '[unreadable]'],
    ['a toJSON that gives a BigInt', () => ({ toJSON: () => 1n }), '1'],
    ['a reference', () => byReference(new Money(1)), '[by reference: Money]'],
    ['a foreign error', () => runInNewContext('Error("x")'), { name: 'Error', message: 'x' }],
  ])('writes %s', (_, make, expected) => {
    const error = new SystemException('m', { details: make() });
    expect(JSON.parse(JSON.stringify(error)).details).toEqual(expected);
  });

  it('cuts what is endless', () => {
    expect(JSON.stringify(serialize(nest(100_000, 1)))).toContain(TOO_LARGE);
    expect(serialize(Object.assign([], { 4_000_000_000: 1 })).at(-1)).toBe(TOO_LARGE);
  });

  it('gives JSON for anything', () => {
    const holds = (value) => typeof JSON.stringify(serialize([value])) === 'string';
    fc.assert(fc.property(anything, holds), { seed: 2, numRuns: 200 });
  });
});

it.each([
  [5, 5],
  [new Date(5), 5],
  ['1970-01-01T01:00+01:00', 0],
  ['1970-01-01T00:00:00', undefined],
  ['2023-02-30T00:00:00Z', undefined],
  [Infinity, undefined],
  [null, undefined],
])('readInstant(%p) is %p', (value, time) => {
  expect(readInstant(value)).toBe(time);
});
