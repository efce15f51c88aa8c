import { describeValue, type DataRecord } from './data.js';

// A value is *owned* once a run has made its own frozen copy of it. An owned value is stamped with
// its traits, so that it can pass from step to step without being copied or searched again.

// The traits: these flags, for it or anything in it, plus its height in levels.
/** Bytes or a registered class, which cannot be frozen. */
export const MUTABLE = 1;
export const MARKER = 2;
export const TOO_DEEP = 4;
export const REFERENCE = 8;
/** A key that may lead to a credential in an HTTP header, or a hidden field. */
export const HEADER = 16;
/** The value itself is a record. Unlike the others, a container does not inherit this flag. */
export const RECORD = 32;
export const LEVEL = 64;
export const NOT_OWNED = -1;

/** Its constructor gives back the object that it is handed, so a subclass adds its fields to that. */
class Host extends null {
  constructor(target: object) {
    return target as Host;
  }
}

// Most questions are about the value that has just been made. Remembering it spares them a look-up
// that has seen every shape of object, and is therefore slow.
let latest: object | null = null;
let latestTraits = 0;

/** A private field on a plain object is invisible to users, and far cheaper than a `WeakMap`. */
class Stamp extends Host {
  readonly #traits = latestTraits;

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
  if (value === latest) return latestTraits;
  const traits = Stamp.read(value);
  return traits === NOT_OWNED && isReference(value) ? REFERENCE : traits;
}

/** The traits of a container that holds both. It is not owned if either of them is not. */
export function join(traits: number, other: number): number {
  if (other === 0) return traits;
  if ((traits | other) < 0) return NOT_OWNED;
  return ((traits | other) & (RECORD - 1)) | (Math.max(traits, other) & -LEVEL);
}

export function stamp<Value extends object>(value: Value, traits: number): Value {
  // Stamping throws for a value that has a stamp, and `latest` must not get that value's traits.
  latest = null;
  latestTraits = traits;
  return (latest = new Stamp(value)) as unknown as Value;
}

/** For the end of a run, so that an idle process does not keep the last of its values alive. */
export function forgetLatestValue(): void {
  latest = null;
}

/** Takes a new container whose contents are owned, with `contents` as their joined traits. */
export function own<Value extends object>(container: Value, contents: number): Value {
  return Object.freeze(stamp(container, contents + LEVEL));
}

/** Freezes a record that was just built. If all its values are owned, it needs no copy later. */
export function seal(record: DataRecord, contents = joinValues(record)): DataRecord {
  return contents === NOT_OWNED ? Object.freeze(record) : own(record, contents | RECORD);
}

function joinValues(record: DataRecord): number {
  let contents = 0;
  for (const key in record) contents = join(contents, traitsOf(record[key]));
  return contents;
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

/** The usual case, told in one look: an owned record that calls for no check of any kind. */
export function isOrdinaryRecord(value: unknown, maxDepth: number): value is DataRecord {
  const traits = traitsOf(value);
  return (traits & (LEVEL - 1)) === RECORD && traits < (maxDepth + 1) * LEVEL;
}

/** Much quicker than looking at its prototype. */
export function hasRecordTrait(value: unknown): value is DataRecord {
  const traits = traitsOf(value);
  return traits !== NOT_OWNED && (traits & RECORD) !== 0;
}
