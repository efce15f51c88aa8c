import { copyBytes, guard, isBytes } from './builtins.js';
import { frozenCopy, valueTypeOf, type ValuePolicy } from './frozen-copy.js';
import { hiddenFieldsOf, hideFields } from './hidden-fields.js';
import { MUTABLE, NOT_OWNED, traitsOf } from './ownership.js';

/**
 * Prepares an owned value for user code. Bytes and registered classes cannot be frozen, so that
 * code gets copies of those, and the trace keeps the originals.
 */
export function defensiveCopy<Value>(value: Value, policy: ValuePolicy): Value {
  return needsCopy(value) ? (new DefensiveCopier(policy).copyIfMutable(value) as Value) : value;
}

function needsCopy(value: unknown): value is object {
  const traits = traitsOf(value);
  return traits !== NOT_OWNED && (traits & MUTABLE) !== 0;
}

class DefensiveCopier {
  /** A shared part is copied once, or sharing at each level would multiply the work. */
  private readonly copies = new Map<object, object>();

  constructor(private readonly policy: ValuePolicy) {}

  copyIfMutable(value: unknown): unknown {
    if (!needsCopy(value)) return value;
    let copy = this.copies.get(value);
    if (!copy) this.copies.set(value, (copy = this.copy(value)));
    return copy;
  }

  private copy(value: object): object {
    const { policy } = this;
    const valueType = valueTypeOf(value, policy);
    if (valueType)
      return valueType.fromData(this.copyIfMutable(frozenCopy(valueType.toData(value), policy)));
    if (isBytes(value)) return copyBytes(value);
    if (Array.isArray(value)) return Object.freeze(this.items(value));
    if (value instanceof Set) return Object.freeze(guard(new Set(this.items(value)), 'Set'));
    if (value instanceof Map) return Object.freeze(guard(new Map(this.pairs(value)), 'Map'));
    const record = Object.fromEntries(this.pairs(Object.entries(value))) as object;
    return Object.freeze(hideFields(record, hiddenFieldsOf(value)));
  }

  private items(items: Iterable<unknown>): unknown[] {
    return Array.from(items, (item) => this.copyIfMutable(item));
  }

  private pairs(pairs: Iterable<[unknown, unknown]>): [unknown, unknown][] {
    return Array.from(pairs, ([key, item]) => [this.copyIfMutable(key), this.copyIfMutable(item)]);
  }
}
