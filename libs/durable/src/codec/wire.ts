import { frozenCopy, isBytes, Marker, tagOf, valueTypeOf } from '../../../core/src/internal.js';
import { viewBytes, type ValuePolicy } from '../../../core/src/internal.js';
import type { DataRecord } from '../../../core/src/index.js';
import { hiddenFieldsOf, hideFields, isRecord, setKey } from '../../../core/src/internal.js';
import { capability, UnreadableRun } from '../errors.js';

// The wire form of a value is JSON. What JSON lacks is written as { "$": tag, "v": content }.

const BYTE_TYPES = new Map<string, new (buffer: ArrayBuffer) => object>(
  [
    DataView,
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Int16Array,
    Uint16Array,
    Int32Array,
    Uint32Array,
    Float32Array,
    Float64Array,
    BigInt64Array,
    BigUint64Array,
  ].map((type) => [type.name, type]),
);

export const tagged = ($: string, v?: unknown) => ({ $, v });

class TooLarge extends Error {}

/** With tags and punctuation, one value or key adds at most this many bytes besides its text. */
const MAX_OVERHEAD = 48;
/** The escape of a control character. */
const MAX_BYTES_PER_CHARACTER = 6;

export class WireWriter {
  /** At least this many bytes have been written. */
  protected size = 0;
  private parts = 0;

  constructor(
    private readonly policy: ValuePolicy,
    private readonly maxBytes = Infinity,
  ) {}

  /** At most this many bytes have been written. */
  get maxSize(): number {
    return this.size * MAX_BYTES_PER_CHARACTER + this.parts * MAX_OVERHEAD;
  }

  /** `value` must come from `frozenCopy`, under a policy for stored values. */
  write(value: unknown): unknown {
    this.count(typeof value === 'string' ? value.length + 1 : 1);
    if (value === undefined) return tagged('undefined');
    if (typeof value === 'bigint') return tagged('bigint', this.text(String(value)));
    if (Object.is(value, -0)) return tagged('number', '-0');
    if (typeof value === 'number' && !Number.isFinite(value))
      return tagged('number', String(value));
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.write(item));
    return isRecord(value) ? this.writeRecord(value) : this.writeInstance(value);
  }

  private writeRecord(record: DataRecord): unknown {
    const wire = {};
    for (const key of Object.keys(record)) setKey(wire, this.text(key), this.write(record[key]));
    const hidden = hiddenFieldsOf(record)?.map((key) => this.text(key));
    if (hidden) return { ...tagged('record', wire), hidden };
    return Object.hasOwn(record, '$') ? tagged('record', wire) : wire;
  }

  private writeInstance(value: object): unknown {
    if (value instanceof Marker) return tagged('marker', this.text(value.reason));
    const type = valueTypeOf(value, this.policy);
    if (type) {
      const data = frozenCopy(type.toData(value), this.policy);
      return tagged('type', [this.text(type.name), this.write(data)]);
    }
    if (isBytes(value)) {
      const typeName = Buffer.isBuffer(value) ? 'Buffer' : tagOf(value);
      const base64 = Buffer.from(viewBytes(value)).toString('base64');
      return tagged('bytes', [this.text(typeName), this.text(base64)]);
    }
    if (tagOf(value) === 'Date') return tagged('Date', this.write((value as Date).getTime()));
    if (tagOf(value) === 'Set') {
      const members = Array.from(value as Set<unknown>, (member) => this.writeKey(member));
      return tagged('Set', members);
    }
    const entries = Array.from(value as Map<unknown, unknown>, ([key, item]) => {
      this.count(1);
      return [this.writeKey(key), this.write(item)];
    });
    return tagged('Map', entries);
  }

  /** A member of a Set or a key of a Map, which is told from the others by its identity. */
  protected writeKey(key: unknown): unknown {
    return this.write(key);
  }

  /** Text that belongs to the wire form, rather than being a value of its own. */
  private text(text: string): string {
    this.count(text.length);
    return text;
  }

  private count(bytes: number): void {
    this.parts++;
    // Stopping early matters: parts that a value shares are counted each time.
    if ((this.size += bytes) > this.maxBytes) throw new TooLarge();
  }
}

export const toWire = (value: unknown, policy: ValuePolicy): unknown =>
  new WireWriter(policy).write(value);

export function fitsIn(maxBytes: number, value: unknown, policy: ValuePolicy): boolean {
  const writer = new WireWriter(policy, maxBytes);
  try {
    const wire = writer.write(value);
    return writer.maxSize <= maxBytes || Buffer.byteLength(JSON.stringify(wire)) <= maxBytes;
  } catch (error) {
    if (error instanceof TooLarge) return false;
    throw error;
  }
}

/** The wire form that the value would have if it shared no part and hid no field. */
export function plainWire(wire: unknown, shared: DataRecord = {}): unknown {
  if (Array.isArray(wire)) return wire.map((item) => plainWire(item, shared));
  if (!isRecord(wire)) return wire;
  if (wire.$ === 'ref') return plainWire(shared[wire.v as string], shared);
  const isWrapped = wire.$ === 'record';
  const fields = Object.entries(isWrapped ? (wire.v as DataRecord) : wire);
  const record = Object.fromEntries(fields.map(([key, part]) => [key, plainWire(part, shared)]));
  return isWrapped && Object.hasOwn(record, '$') ? tagged('record', record) : record;
}

/** Gives the value of a shared part. */
export type ResolveRef = (id: string) => unknown;

/** Gives a frozen value. It may change `wire`, which must be freshly parsed. */
export function fromWire(wire: unknown, policy: ValuePolicy, resolve?: ResolveRef): unknown {
  // The value was within the limit when it was stored, and must open even if that is lower now.
  const limits = { ...policy.limits, maxValueDepth: Number.MAX_SAFE_INTEGER };
  return frozenCopy(revive(wire, policy, resolve), { ...policy, limits });
}

function revive(wire: unknown, policy: ValuePolicy, resolve: ResolveRef | undefined): unknown {
  if (typeof wire !== 'object' || wire === null) return wire;
  if (Array.isArray(wire)) return wire.map((item) => revive(item, policy, resolve));
  const { $: tag, v: content, hidden } = wire as DataRecord;
  if (tag === 'ref' && resolve) return resolve(content as string);
  if (tag === undefined || tag === 'record') {
    const record = (tag === undefined ? wire : content) as DataRecord;
    for (const key of Object.keys(record)) {
      setKey(record, key, revive(record[key], policy, resolve));
    }
    return tag === undefined ? record : hideFields(record, hidden as string[] | undefined);
  }
  return reviveTagged(tag, revive(content, policy, resolve), policy);
}

function reviveTagged(tag: unknown, content: unknown, policy: ValuePolicy): unknown {
  switch (tag) {
    case 'undefined':
      return undefined;
    case 'bigint':
      return BigInt(content as string);
    case 'number':
      return Number(content);
    case 'marker':
      return new Marker(content as string);
    case 'Date':
      return new Date(content as number);
    case 'Set':
      return new Set(content as unknown[]);
    case 'Map':
      return new Map(content as [unknown, unknown][]);
    case 'bytes':
      return reviveBytes(...(content as [string, string]));
    case 'type': {
      const [name, data] = content as [string, unknown];
      const type = policy.valueTypes.find((each) => each.name === name);
      if (type) return type.fromData(data);
      const text = `The run holds a value of the type "${name}", which is not in valueTypes`;
      throw new UnreadableRun(text, capability('valueType', name));
    }
    default:
      throw new UnreadableRun(`The run holds a value with the unknown tag ${JSON.stringify(tag)}`);
  }
}

function reviveBytes(typeName: string, base64: string): object {
  const bytes = Buffer.from(base64, 'base64');
  if (typeName === 'Buffer') return bytes;
  const { buffer } = new Uint8Array(bytes);
  const type = BYTE_TYPES.get(typeName);
  return type ? new type(buffer) : buffer;
}
