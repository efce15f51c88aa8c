import { copyBytes, guard, isBytes } from './builtins.js';
import { capture, valueTypeOf, type ValuePolicy } from './capture.js';
import { MUTABLE, NOT_OWNED, traitsOf } from './ownership.js';

/**
 * Prepares an owned value for user code. Bytes and registered classes cannot be frozen, so the
 * borrower gets copies of those, and the trace keeps the originals.
 */
export function lend<Value>(value: Value, policy: ValuePolicy): Value {
  const traits = traitsOf(value);
  if (traits === NOT_OWNED || !(traits & MUTABLE)) return value;
  return lendObject(value as object, policy) as Value;
}

function lendObject(value: object, policy: ValuePolicy): object {
  const valueType = valueTypeOf(value, policy);
  if (valueType) return valueType.fromData(lend(capture(valueType.toData(value), policy), policy));
  if (isBytes(value)) return copyBytes(value);

  const lendAll = (items: Iterable<unknown>) => Array.from(items, (item) => lend(item, policy));
  if (Array.isArray(value)) return Object.freeze(lendAll(value));
  if (value instanceof Set) return Object.freeze(guard(new Set(lendAll(value)), 'Set'));
  const lendPairs = (pairs: Iterable<[unknown, unknown]>) =>
    Array.from(pairs, (pair) => lendAll(pair) as [unknown, unknown]);
  if (value instanceof Map) return Object.freeze(guard(new Map(lendPairs(value)), 'Map'));
  return Object.freeze(Object.fromEntries(lendPairs(Object.entries(value))) as object);
}
