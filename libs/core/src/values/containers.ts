import { isBytes, partsOf } from './builtins.js';
import { isRecord, tagOf, type DataRecord } from './data.js';
import { thrownMarker, valueTypeOf, type ValuePolicy } from './frozen-copy.js';
import { isReference, Marker } from './ownership.js';
import { plainFormOf } from './plain-form.js';

const isCollection = (value: object) => tagOf(value) === 'Map' || tagOf(value) === 'Set';

/** Whether a run copies the value as one piece of any size: a `Map`, a `Set`, bytes or a value type. */
export function isIndivisible(value: unknown, policy: ValuePolicy): boolean {
  if (typeof value !== 'object' || value === null) return false;
  try {
    return isCollection(value) || isBytes(value) || valueTypeOf(value, policy) !== undefined;
  } catch {
    return false;
  }
}

/** For a value that a run would hold as a record or list: the object to read its parts from. */
export function containerOf(value: unknown, policy: ValuePolicy): object | undefined {
  if (typeof value !== 'object' || value === null || isReference(value)) return undefined;
  try {
    if (isRecord(value)) return value;
    if (isIndivisible(value, policy) || value instanceof Marker) return undefined;
    const plain = Array.isArray(value) ? value : plainFormOf(value);
    return plain === value || isRecord(plain) || Array.isArray(plain)
      ? (plain as object)
      : undefined;
  } catch {
    return undefined;
  }
}

export function readPart(container: object, key: string | number): unknown {
  try {
    return (container as DataRecord)[key];
  } catch (error) {
    return thrownMarker(error);
  }
}

/** Whether a part of a frozen copy has parts of its own. */
export function hasParts(value: unknown): value is object {
  if (typeof value !== 'object' || value === null || isReference(value)) return false;
  return Array.isArray(value) || isRecord(value) || isCollection(value);
}

const MIN_REPETITIVE_VALUES = 20_000;
const MIN_REPETITION = 10;

/**
 * Whether a frozen copy is far larger written out than in memory, where its parts are shared. A few
 * dozen entities that link to each other would fill any store or log.
 */
export function isRepetitive(copy: unknown): boolean {
  const sizes = new Map<object, number>();
  let inMemory = 0;
  const writtenOut = (value: unknown): number => {
    inMemory++;
    if (!hasParts(value)) return 1;
    let size = sizes.get(value);
    if (size !== undefined) return size;
    size = 1;
    for (const [, part] of partsOf(value)) size += writtenOut(part);
    sizes.set(value, size);
    return size;
  };
  return writtenOut(copy) > Math.max(MIN_REPETITIVE_VALUES, MIN_REPETITION * inMemory);
}
