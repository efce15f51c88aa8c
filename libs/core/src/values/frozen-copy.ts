import type { ValueType } from '../contracts.js';
import { messageOf } from '../errors.js';
import { limitMessage, type Limits } from '../limits.js';
import { traitsOfKey, traitsOfKeys } from '../secrets/header-names.js';
import { copyBytes, guard, isBytes, partsOf } from './builtins.js';
import { isRecord, setKey, tagOf, type DataRecord } from './data.js';
import { hiddenFieldsOf, hideFields } from './hidden-fields.js';
import {
  HEADER,
  isReference,
  join,
  LEVEL,
  MARKER,
  Marker,
  MUTABLE,
  NOT_OWNED,
} from './ownership.js';
import { own, RECORD, REFERENCE, stamp, TOO_DEEP, traitsOf } from './ownership.js';
import { plainFormOf } from './plain-form.js';
import { recordClass } from './record-class.js';

export interface ValuePolicy {
  readonly limits: Limits;
  readonly valueTypes: readonly ValueType[];
  /** Values will be stored, so `byReference` cannot be honoured. */
  readonly stored?: boolean;
}

// Remembering copies only pays in a large value, where shared parts could multiply the work.
const OBJECTS_BEFORE_REMEMBERING = 256;
// A value that is too deep is refused anyway, and one that also branches would never be done.
const MAX_CUTS = 64;
// `list[1700000000] = item` is tiny, but a copy of it would fill the heap.
const MAX_HOLES = 1_000_000;

/**
 * Gives a deeply frozen copy of `value` that the run owns. Parts that are owned already are
 * shared. It never throws: what cannot be data becomes a `Marker`.
 */
export function frozenCopy(value: unknown, policy: ValuePolicy): unknown {
  return isUsable(traitsOf(value), 0, policy) ? value : new Copier(policy).copyUnowned(value);
}

/** Whether a value is a record that needs no copy and holds nothing but data. It walks nothing. */
export function isOwnedRecord(value: unknown, policy: ValuePolicy): value is DataRecord {
  const traits = traitsOf(value);
  return (traits & (RECORD | MARKER)) === RECORD && isUsable(traits, 0, policy);
}

function isUsable(traits: number, depth: number, policy: ValuePolicy): boolean {
  if (traits === NOT_OWNED || (traits & REFERENCE && policy.stored)) return false;
  return depth + Math.trunc(traits / LEVEL) <= policy.limits.maxValueDepth;
}

export function valueTypeOf(value: object, policy: ValuePolicy): ValueType | undefined {
  let nearest: ValueType | undefined;
  for (const each of policy.valueTypes) {
    if (!(value instanceof each.type)) continue;
    if (!nearest || each.type.prototype instanceof nearest.type) nearest = each;
  }
  return nearest;
}

const isPlainPrimitive = (value: unknown): boolean =>
  typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';

interface Ancestor {
  readonly value: object;
  readonly outer: Ancestor | undefined;
}

/** The keys only reserve room: a copy has whichever keys its original has. */
const Copy = recordClass(['a', 'b', 'c', 'd', 'e']);

export const thrownMarker = (error: unknown): Marker =>
  new Marker(`an object that throws when read (${messageOf(error)})`);

/** Makes one frozen copy. */
export class Copier {
  /** The copy is large, and holds one of its parts in several places. */
  hasShared = false;
  /** Reading a part threw, and the whole object around it became a marker. */
  hasThrown = false;
  /** The objects that are being copied, innermost first. A list would cost more than most copies. */
  private ancestors: Ancestor | undefined = undefined;
  private depth = 0;
  private copies: Map<object, unknown> | undefined;
  private objects = 0;
  private cuts = 0;

  constructor(private readonly policy: ValuePolicy) {}

  copy(value: unknown): unknown {
    return isUsable(traitsOf(value), this.depth, this.policy) ? value : this.copyUnowned(value);
  }

  copyUnowned(value: unknown): unknown {
    const { ancestors, depth, policy } = this;
    if (typeof value !== 'object' || value === null) return new Marker(`a ${typeof value}`);
    if (isReference(value)) {
      return new Marker('an object passed with byReference(), which a durable run cannot store');
    }
    for (let each = ancestors; each; each = each.outer) {
      if (each.value === value) return new Marker('a cycle');
    }
    if (depth >= policy.limits.maxValueDepth || this.cuts >= MAX_CUTS) {
      this.cuts++;
      const reason = limitMessage('nested too deeply', 'maxValueDepth', policy.limits);
      return new Marker(reason, MARKER | TOO_DEEP);
    }
    const known = this.copies?.get(value);
    if (known !== undefined) {
      this.hasShared = true;
      return this.copy(known);
    }

    this.ancestors = { value, outer: ancestors };
    this.depth++;
    let copy: unknown;
    try {
      copy = isRecord(value) ? this.copyFields(value) : this.copyObject(value);
    } catch (error) {
      this.hasThrown = true;
      copy = thrownMarker(error);
    }
    this.ancestors = ancestors;
    this.depth = depth;
    if (++this.objects > OBJECTS_BEFORE_REMEMBERING) (this.copies ??= new Map()).set(value, copy);
    return copy;
  }

  private copyObject(value: object): unknown {
    const valueType = valueTypeOf(value, this.policy);
    if (valueType) {
      const data = this.copy(valueType.toData(value));
      const marker = findMarker(data)?.marker;
      if (marker) return marker;
      // A class that interns its instances hands back one that is owned already.
      const instance = valueType.fromData(data);
      return traitsOf(instance) === NOT_OWNED ? stamp(instance, MUTABLE) : instance;
    }
    if (Array.isArray(value)) return this.copyList(value);
    if (isBytes(value)) return stamp(copyBytes(value), MUTABLE);
    switch (tagOf(value)) {
      case 'Date':
        return own(guard(new Date((value as Date).getTime()), 'Date'), 0);
      case 'Set': {
        const items = this.copyList([...(value as Set<unknown>)]);
        return own(guard(new Set(items), 'Set'), traitsOf(items) - LEVEL);
      }
      case 'Map': {
        const keys = this.copyList([...(value as Map<unknown, unknown>).keys()]);
        const items = this.copyList([...(value as Map<unknown, unknown>).values()]);
        const map = new Map(keys.map((key, index) => [key, items[index]]));
        const named = traitsOfKeys(keys.filter((key) => typeof key === 'string'));
        return own(guard(map, 'Map'), (join(traitsOf(keys), traitsOf(items)) | named) - LEVEL);
      }
      default:
        return this.copyInstance(value);
    }
  }

  private copyInstance(value: object): unknown {
    const plain = plainFormOf(value);
    // The plain form takes the instance's level rather than one beneath it.
    const isFields = plain === value || isRecord(plain);
    return isFields ? this.copyFields(plain as DataRecord) : this.copy(plain);
  }

  private copyList(list: readonly unknown[]): unknown[] {
    const copy: unknown[] = [];
    let contents = 0;
    let holes = 0;
    for (let index = 0; index < list.length; index++) {
      let item = list[index];
      if (!isPlainPrimitive(item)) contents = join(contents, traitsOf((item = this.copy(item))));
      if (item === undefined && !(index in list) && ++holes > MAX_HOLES) {
        throw new RangeError(`a list of length ${list.length} is mostly holes; use a Map`);
      }
      copy.push(item);
    }
    return own(copy, contents);
  }

  private copyFields(record: DataRecord): DataRecord {
    const copy = new Copy();
    let contents = 0;
    for (const key in record) {
      // Written so that V8 needs neither a list of the keys nor a look-up for each.
      if (!Object.prototype.hasOwnProperty.call(record, key)) continue;
      let field = record[key];
      if (!isPlainPrimitive(field)) contents = join(contents, traitsOf((field = this.copy(field))));
      contents |= traitsOfKey(key);
      if (key === '__proto__') setKey(copy, key, field);
      else (copy as Record<string, unknown>)[key] = field;
    }
    const hidden = hiddenFieldsOf(record);
    return own(hideFields(copy, hidden), contents | (hidden ? RECORD | HEADER : RECORD));
  }
}

export interface FoundMarker {
  readonly marker: Marker;
  readonly at: readonly (string | number)[];
}

/** The first marker in an owned value that has `trait`, with its place. */
export function findMarker(value: unknown, trait = MARKER): FoundMarker | undefined {
  if (!(traitsOf(value) & trait)) return undefined;
  if (value instanceof Marker) return { marker: value, at: [] };
  for (const [key, part] of partsOf(value as object)) {
    const found = findMarker(part, trait);
    if (found) return { marker: found.marker, at: [key, ...found.at] };
  }
  return undefined;
}

const MAX_PLACE = 12;

/** Such as `input.order.lines[0] is a function`. */
export function describeMarker(root: string, { marker, at }: FoundMarker): string {
  const keys = at.slice(0, MAX_PLACE).map((key) => {
    return typeof key === 'number' ? `[${key}]` : `.${key}`;
  });
  return `${root}${keys.join('')}${at.length > MAX_PLACE ? '…' : ''} is ${marker.reason}`;
}

export const WHAT_IS_DATA =
  'A run holds primitives, plain objects, arrays, Date, Map, Set, bytes and classes registered ' +
  'in valueTypes; in process, byReference() passes any other object.';
