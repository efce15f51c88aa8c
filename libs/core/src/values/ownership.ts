import { describeValue, type DataRecord } from './data.js';

// The traits of an owned value: these flags, for it or anything in it, plus its height in levels.
/** Bytes or a registered class, which cannot be frozen. */
export const MUTABLE = 1;
export const MARKER = 2;
export const TOO_DEEP = 4;
export const REFERENCE = 8;
/** The value itself is a record. Unlike the others, a container does not inherit this flag. */
export const RECORD = 16;
export const LEVEL = 32;
export const NOT_OWNED = -1;

class Host {
  constructor(target: object) {
    return target;
  }
}

/** A private field on a plain object is invisible to users, and far cheaper than a `WeakMap`. */
class Stamp extends Host {
  readonly #traits: number;

  constructor(target: object, traits: number) {
    super(target);
    this.#traits = traits;
  }

  static read(this: void, value: object): number {
    return #traits in value ? value.#traits : NOT_OWNED;
  }
}

let references: WeakSet<object> | undefined;

/**
 * Lets `object` pass through in-process runs untouched: not copied, not frozen, not shown in the
 * trace. It gives the same object back, which stays marked for as long as it lives.
 */
export function byReference<Target extends object>(object: Target): Target {
  if (Object(object) !== object) {
    throw new TypeError(`byReference() takes an object, not ${describeValue(object)}`);
  }
  (references ??= new WeakSet()).add(object);
  return object;
}

export function isReference(value: object): boolean {
  return references !== undefined && references.has(value);
}

export function traitsOf(value: unknown): number {
  if (typeof value !== 'object') {
    if (typeof value === 'function') return isReference(value) ? REFERENCE : NOT_OWNED;
    return typeof value === 'symbol' ? NOT_OWNED : 0;
  }
  if (value === null) return 0;
  const traits = Stamp.read(value);
  return traits === NOT_OWNED && isReference(value) ? REFERENCE : traits;
}

/** The traits of a container that holds both. */
export function join(traits: number, other: number): number {
  return ((traits | other) & (RECORD - 1)) | (Math.max(traits, other) & -LEVEL);
}

export function stamp<Value extends object>(value: Value, traits: number): Value {
  return new Stamp(value, traits) as unknown as Value;
}

/** Takes a new container whose contents are owned, with `contents` as their joined traits. */
export function own<Value extends object>(container: Value, contents: number): Value {
  return Object.freeze(stamp(container, contents + LEVEL));
}

/** Freezes a record that was just built. If all its values are owned, it needs no copy later. */
export function seal(record: DataRecord): DataRecord {
  let contents = 0;
  for (const key in record) {
    const traits = traitsOf(record[key]);
    if (traits === NOT_OWNED) return Object.freeze(record);
    if (traits !== 0) contents = join(contents, traits);
  }
  return own(record, contents | RECORD);
}

export const EMPTY: DataRecord = own({}, RECORD);

/** Stands in the trace for what cannot be data. */
export class Marker {
  constructor(
    /** Such as `a function`. */
    readonly reason: string,
    traits = MARKER,
  ) {
    Object.freeze(stamp(this, traits));
  }

  toJSON(): string {
    return `[not data: ${this.reason}]`;
  }
}
