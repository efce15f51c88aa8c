import { tagOf } from './data.js';

const MUTATORS = {
  Date: Object.getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith('set')),
  Map: ['set', 'delete', 'clear'],
  Set: ['add', 'delete', 'clear'],
};

function guardsFor(type: keyof typeof MUTATORS): PropertyDescriptorMap {
  const refuse = (method: string) => () => {
    throw new TypeError(`Cannot call ${method}() on a read only ${type}: the object is frozen`);
  };
  return Object.fromEntries(MUTATORS[type].map((method) => [method, { value: refuse(method) }]));
}
const GUARDS = { Date: guardsFor('Date'), Map: guardsFor('Map'), Set: guardsFor('Set') };

/** `Object.freeze` does not stop the methods of these three, so hidden own ones shadow them. */
export function guard<Value extends object>(value: Value, type: keyof typeof GUARDS): Value {
  return Object.defineProperties(value, GUARDS[type]);
}

export type Bytes = ArrayBuffer | ArrayBufferView;

export function isBytes(value: object): value is Bytes {
  return ArrayBuffer.isView(value) || tagOf(value) === 'ArrayBuffer';
}

export function viewBytes(bytes: Bytes): Uint8Array {
  return ArrayBuffer.isView(bytes)
    ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
    : new Uint8Array(bytes);
}

export function copyBytes(bytes: Bytes): Bytes {
  if (!ArrayBuffer.isView(bytes)) return bytes.slice(0);
  if (tagOf(bytes) === 'DataView') return new DataView(viewBytes(bytes).slice().buffer);
  // A Buffer's own `slice` shares its memory; this one copies, and keeps the type.
  return Uint8Array.prototype.slice.call(bytes);
}

/** The keys and values directly inside a list, record, `Map` or `Set`. */
export function* partsOf(value: object): Generator<[string | number, unknown]> {
  const tag = tagOf(value);
  if (tag === 'Array' || tag === 'Set') yield* [...(value as Iterable<unknown>)].entries();
  else if (tag !== 'Map') yield* Object.entries(value);
  else {
    for (const [index, [key, item]] of [...(value as Map<unknown, unknown>)].entries()) {
      yield [index, key];
      yield [typeof key === 'string' ? key : index, item];
    }
  }
}
