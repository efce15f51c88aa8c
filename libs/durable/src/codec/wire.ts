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

const tagged = ($: string, v?: unknown) => ({ $, v });

class TooLarge extends Error {}

class Writer {
  /** At least this many bytes have been written. */
  size = 0;

  constructor(
    private readonly policy: ValuePolicy,
    private readonly maxBytes: number,
  ) {}

  write(value: unknown): unknown {
    this.count(typeof value === 'string' ? value.length + 1 : 1);
    if (value === undefined) return tagged('undefined');
    if (typeof value === 'bigint') return tagged('bigint', this.write(String(value)));
    if (Object.is(value, -0)) return tagged('number', '-0');
    if (typeof value === 'number' && !Number.isFinite(value))
      return tagged('number', String(value));
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.write(item));
    return isRecord(value) ? this.writeRecord(value) : this.writeInstance(value);
  }

  private writeRecord(record: DataRecord): unknown {
    const wire = {};
    for (const key of Object.keys(record)) {
      this.count(key.length);
      setKey(wire, key, this.write(record[key]));
    }
    const hidden = hiddenFieldsOf(record);
    if (hidden) return { ...tagged('record', wire), hidden: this.write(hidden) };
    return Object.hasOwn(record, '$') ? tagged('record', wire) : wire;
  }

  private writeInstance(value: object): unknown {
    if (value instanceof Marker) return tagged('marker', this.write(value.reason));
    const type = valueTypeOf(value, this.policy);
    if (type)
      return tagged('type', this.write([type.name, frozenCopy(type.toData(value), this.policy)]));
    if (isBytes(value)) {
      const text = Buffer.from(viewBytes(value)).toString('base64');
      return tagged('bytes', this.write([Buffer.isBuffer(value) ? 'Buffer' : tagOf(value), text]));
    }
    if (tagOf(value) === 'Date') return tagged('Date', this.write((value as Date).getTime()));
    return tagged(tagOf(value), this.write([...(value as Set<unknown> | Map<unknown, unknown>)]));
  }

  private count(bytes: number): void {
    // Stopping early matters: parts that a value shares are written out each time.
    if ((this.size += bytes) > this.maxBytes) throw new TooLarge();
  }
}

/** `value` must come from `frozenCopy`, under a policy for stored values. */
export function toWire(value: unknown, policy: ValuePolicy): unknown {
  return new Writer(policy, Infinity).write(value);
}

/** `Writer.size` is a lower bound. With tags and escapes, the JSON is at most this many times that. */
const MAX_JSON_BYTES_PER_COUNTED_BYTE = 40;

export function fitsIn(maxBytes: number, value: unknown, policy: ValuePolicy): boolean {
  const writer = new Writer(policy, maxBytes);
  try {
    const wire = writer.write(value);
    if (writer.size * MAX_JSON_BYTES_PER_COUNTED_BYTE <= maxBytes) return true;
    return Buffer.byteLength(JSON.stringify(wire)) <= maxBytes;
  } catch (error) {
    if (error instanceof TooLarge) return false;
    throw error;
  }
}

/** The wire form that the value would have if none of its fields were hidden. */
export function withoutHiddenMarks(wire: unknown): unknown {
  if (Array.isArray(wire)) return wire.map(withoutHiddenMarks);
  if (!isRecord(wire)) return wire;
  const isWrapped = wire.$ === 'record';
  const fields = Object.entries(isWrapped ? (wire.v as DataRecord) : wire);
  const record = Object.fromEntries(fields.map(([key, part]) => [key, withoutHiddenMarks(part)]));
  return isWrapped && Object.hasOwn(record, '$') ? tagged('record', record) : record;
}

/** Gives a frozen value. It may change `wire`, which must be freshly parsed. */
export function fromWire(wire: unknown, policy: ValuePolicy): unknown {
  // The value was within the limit when it was stored, and must open even if that is lower now.
  const limits = { ...policy.limits, maxValueDepth: Number.MAX_SAFE_INTEGER };
  return frozenCopy(revive(wire, policy), { ...policy, limits });
}

function revive(wire: unknown, policy: ValuePolicy): unknown {
  if (typeof wire !== 'object' || wire === null) return wire;
  if (Array.isArray(wire)) return wire.map((item) => revive(item, policy));
  const { $: tag, v: content, hidden } = wire as DataRecord;
  if (tag === undefined || tag === 'record') {
    const record = (tag === undefined ? wire : content) as DataRecord;
    for (const key of Object.keys(record)) setKey(record, key, revive(record[key], policy));
    return tag === undefined ? record : hideFields(record, hidden as string[] | undefined);
  }
  return reviveTagged(tag, revive(content, policy), policy);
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
