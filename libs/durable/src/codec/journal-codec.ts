import { isDeepStrictEqual } from 'node:util';
import type { DataRecord } from '../../../core/src/index.js';
import { isRecord, setKey, type Outcome } from '../../../core/src/internal.js';
import type { JournalRecord } from '../journal/records.js';
import type { Codec } from './codec.js';
import { errorFromWire, errorToWire, type WireError } from './error-wire.js';
import { idOf, MIN_SHARED_SIZE, SharedParts } from './shared-parts.js';
import { SharingWriter } from './sharing-writer.js';
import { fromWire, plainWire, tagged } from './wire.js';

const VALUE_FIELDS = [
  'evaluatedInput',
  'rawOutput',
  'mappedOutput',
  'undoInput',
  'changes',
  'context',
  'output',
];

/** An input that has large parts is wrapped, so that their definitions have a place. */
const unwrapInput = (wire: DataRecord) =>
  (wire.$ === 'sharing' ? wire : { v: wire }) as { v: unknown; shared?: DataRecord };

/**
 * Turns one run's input and records into the text that the store keeps, and back. A record may refer
 * to parts of those before it, so it has to be given the input first, and then the records in order.
 */
export class JournalCodec {
  /** About how many objects and lists the values so far hold. Each takes far more heap than text. */
  objects = 0;
  readonly #shared = new SharedParts();
  /** The large fields of records of format 1, which repeat them in full. */
  #repeated: Map<string, unknown> | undefined;
  /** The length of each part's text, with the parts that it refers to written out. */
  readonly #sizes = new Map<string, number>();
  #referredSize = 0;
  /** The parts that records have defined since `settle` was last called. */
  #newParts: string[] = [];

  constructor(
    private readonly codec: Codec,
    private readonly runId: string,
  ) {}

  encodeInput(input: DataRecord): string {
    const writer = new SharingWriter(this.codec.policy, this.#shared);
    const wire = writer.write(input) as object;
    const json = writer.toJson(writer.definitions.size > 0 ? tagged('sharing', wire) : wire);
    this.#countObjects(json);
    return this.codec.write(this.runId, 'input', json);
  }

  decodeInput(text: string): DataRecord {
    return this.codec.read(this.runId, 'input', text, (stored, json) => {
      this.#countObjects(json);
      const { v: wire, shared } = unwrapInput(stored);
      this.#define(shared);
      return this.#readValue(wire) as DataRecord;
    });
  }

  /** Neither the order of keys matters, nor which of them are hidden. */
  sameInput(one: string, other: string): boolean {
    const wireOf = (text: string) =>
      this.codec.read(this.runId, 'input', text, (stored) => {
        const { v: wire, shared } = unwrapInput(stored);
        return plainWire(wire, shared);
      });
    return isDeepStrictEqual(wireOf(one), wireOf(other));
  }

  /**
   * With `dropCopies`, the record's outcome is changed to hold the parts that the run has already, as
   * if it had been read back. A step that gives the same large value again and again would otherwise
   * fill the heap, although the journal, by which the `RunCache` measures a run, hardly grows.
   */
  encodeRecord(seq: number, record: JournalRecord, dropCopies = false): string {
    const { policy, maxValueBytes } = this.codec;
    const writer = new SharingWriter(policy, this.#shared);
    const toWireFields = (fields: object) =>
      convert(
        fields,
        (value) => writer.write(value),
        (error) => errorToWire(error as object, writer, policy, maxValueBytes),
      );
    const { outcome } = record as { outcome?: Outcome };
    // The record has the path and attempt already, and its kind says if it is a compensation.
    const repeated = { path: undefined, attempt: undefined, compensation: undefined };
    const wire = outcome
      ? { ...record, outcome: Object.assign(toWireFields(outcome), repeated) }
      : toWireFields(record);
    for (const id of writer.definitions.keys()) this.#newParts.push(id);
    const json = writer.toJson(wire);
    this.#countObjects(json);
    if (dropCopies && outcome && writer.hasCopies) this.#readBack(json, outcome);
    return this.codec.write(this.runId, `record ${seq}`, json);
  }

  /** Has to be told whether the records that were encoded since the last call have been stored. */
  settle(wereStored: boolean): void {
    if (!wereStored) this.#shared.forget(this.#newParts);
    this.#newParts = [];
  }

  /** `size` is about the length that the text would have with its shared parts written out. */
  decodeRecord(seq: number, text: string): { record: JournalRecord; size: number } {
    return this.codec.read(this.runId, `record ${seq}`, text, ({ shared, ...wire }, json) => {
      this.#countObjects(json);
      this.#define(shared as DataRecord | undefined);
      const mayRepeat = shared === undefined && text.length > 8 * MIN_SHARED_SIZE;
      this.#referredSize = 0;
      const record = toRecord(wire, mayRepeat ? this.#readRepeatedValue : this.#readValue);
      return { record, size: text.length + this.#referredSize };
    });
  }

  /** A record whose large parts are null. It needs neither the input nor the records before it. */
  decodeOutline(seq: number, text: string): JournalRecord {
    return this.codec.read(this.runId, `record ${seq}`, text, ({ shared: _, ...wire }) =>
      toRecord(wire, (value) => fromWire(value, this.codec.policy, () => null)),
    );
  }

  #countObjects(json: string): void {
    for (const bracket of '{[') {
      for (let at = -1; (at = json.indexOf(bracket, at + 1)) >= 0;) this.objects++;
    }
  }

  #readBack(json: string, outcome: Record<string, unknown>): void {
    const stored = JSON.parse(json) as { outcome: DataRecord; shared?: DataRecord };
    // A new part may hold a copy of an old one.
    this.#shared.forget(Object.keys(stored.shared ?? {}));
    this.#define(stored.shared);
    for (const key of VALUE_FIELDS) {
      if (outcome[key]) outcome[key] = this.#readValue(stored.outcome[key]);
    }
  }

  #define(definitions: DataRecord = {}): void {
    for (const [id, wire] of Object.entries(definitions)) {
      if (this.#shared.has(id)) continue;
      this.#referredSize = (typeof wire === 'string' ? wire : JSON.stringify(wire)).length;
      this.#shared.add(id, this.#readValue(wire) as object | string);
      this.#sizes.set(id, this.#referredSize);
    }
  }

  readonly #readValue = (wire: unknown): unknown =>
    fromWire(wire, this.codec.policy, this.#resolve);

  readonly #resolve = (id: string): unknown => {
    const part = this.#shared.get(id) ?? this.#repeated?.get(id);
    if (part === undefined) throw new Error('it refers to a value that is not stored before it');
    this.#referredSize += this.#sizes.get(id) ?? 0;
    return part;
  };

  /** Keeps one copy of a large field that many records repeat. */
  readonly #readRepeatedValue = (wire: unknown): unknown => {
    const repeated = (this.#repeated ??= new Map());
    for (const [key, field] of isRecord(wire) && !wire.$ ? Object.entries(wire) : []) {
      const json = JSON.stringify(field);
      if (json.length < MIN_SHARED_SIZE) continue;
      const id = idOf(json);
      if (!repeated.has(id)) repeated.set(id, this.#readValue(field));
      setKey(wire as DataRecord, key, tagged('ref', id));
    }
    return this.#readValue(wire);
  };
}

function toRecord(wire: DataRecord, readValue: (wire: unknown) => unknown): JournalRecord {
  const fromWireFields = (fields: object) =>
    convert(fields, readValue, (error) => errorFromWire(error as WireError, readValue));
  const { outcome, path, attempt, kind } = wire;
  if (!outcome) return fromWireFields(wire) as unknown as JournalRecord;
  const whole = { ...fromWireFields(outcome), path, attempt, compensation: kind === 'undo' };
  return { ...wire, outcome: whole } as unknown as JournalRecord;
}

function convert(
  fields: object,
  convertValue: (value: unknown) => unknown,
  convertError: (error: unknown) => unknown,
): Record<string, unknown> {
  const copy: Record<string, unknown> = { ...fields };
  for (const key of VALUE_FIELDS) if (copy[key]) copy[key] = convertValue(copy[key]);
  if (copy.error) copy.error = convertError(copy.error);
  return copy;
}
