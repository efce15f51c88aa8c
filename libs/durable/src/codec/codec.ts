import { isDeepStrictEqual } from 'node:util';
import { validateRecord, invalidInput, type ValuePolicy } from '../../../core/src/internal.js';
import type { Outcome } from '../../../core/src/internal.js';
import type { DataRecord } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import { UnreadableRun } from '../errors.js';
import type { JournalRecord } from '../journal/records.js';
import type { Cipher } from './cipher.js';
import { errorFromWire, errorToWire, type WireError } from './error-wire.js';
import { fitsIn, fromWire, toWire, withoutHiddenMarks } from './wire.js';

/** The part of a run that a stored text belongs to. */
export type Part = 'input' | 'attributes' | 'summary' | 'signal';

const VALUE_FIELDS = [
  'evaluatedInput',
  'rawOutput',
  'mappedOutput',
  'undoInput',
  'changes',
  'context',
  'output',
];

/** Turns the parts of a run into the text that the store keeps, and back. */
export class Codec {
  constructor(
    readonly policy: ValuePolicy,
    private readonly cipher: Cipher,
    private readonly maxValueBytes: number,
  ) {}

  /** Says why a value cannot be stored, if it cannot. */
  validate(value: DataRecord): string | undefined {
    if (fitsIn(this.maxValueBytes, value, this.policy)) return undefined;
    return `is too large to store: the limit is ${this.maxValueBytes} bytes (option maxValueBytes)`;
  }

  /** Checks a record from outside, such as a run's input, and gives a frozen copy of it. */
  validateAndCopy(what: string, value: unknown): DataRecord {
    const record = validateRecord(what, value, this.policy);
    const problem = this.validate(record);
    if (problem === undefined) return record;
    throw invalidInput(`${what} ${problem}`, [{ path: '', message: problem }]);
  }

  encode(runId: string, part: Part, value: object): string {
    return this.write(runId, part, toWire(value, this.policy));
  }

  decode(runId: string, part: Part, text: string): DataRecord {
    return this.read(runId, part, text, (wire) => fromWire(wire, this.policy) as DataRecord);
  }

  /** Neither the order of keys matters, nor which of them are hidden. */
  sameInput(runId: string, one: string, other: string): boolean {
    const wireOf = (text: string) => this.read(runId, 'input', text, withoutHiddenMarks);
    return isDeepStrictEqual(wireOf(one), wireOf(other));
  }

  encodeRecord(runId: string, seq: number, record: JournalRecord): string {
    const toWireFields = (fields: object) =>
      convert(
        fields,
        (value) => toWire(value, this.policy),
        (error) => errorToWire(error as object, this.policy, this.maxValueBytes),
      );
    const { outcome } = record as { outcome?: Outcome };
    // The record has the path and attempt already, and its kind says if it is a compensation.
    const repeated = { path: undefined, attempt: undefined, compensation: undefined };
    const wire = outcome
      ? { ...record, outcome: { ...toWireFields(outcome), ...repeated } }
      : toWireFields(record);
    return this.write(runId, `record ${seq}`, wire);
  }

  decodeRecord(runId: string, seq: number, text: string): JournalRecord {
    const fromWireFields = (fields: object) =>
      convert(
        fields,
        (value) => fromWire(value, this.policy),
        (error) => errorFromWire(error as WireError, this.policy),
      );
    return this.read(runId, `record ${seq}`, text, (wire) => {
      const { outcome, path, attempt, kind } = wire;
      if (!outcome) return fromWireFields(wire) as unknown as JournalRecord;
      const whole = { ...fromWireFields(outcome), path, attempt, compensation: kind === 'undo' };
      return { ...wire, outcome: whole } as unknown as JournalRecord;
    });
  }

  private write(runId: string, part: string, wire: unknown): string {
    return this.cipher.encrypt(JSON.stringify(wire), `${part} of run ${runId}`);
  }

  private read<Value>(runId: string, part: string, text: string, use: (wire: DataRecord) => Value) {
    const location = `${part} of run ${runId}`;
    const json = this.cipher.decrypt(text, location);
    try {
      return use(JSON.parse(json) as DataRecord);
    } catch (error) {
      if (error instanceof UnreadableRun) throw error;
      // A parser's message quotes the text, which may hold a secret.
      const why = error instanceof SyntaxError ? 'it is not JSON' : messageOf(error);
      throw new UnreadableRun(`The stored ${location} cannot be read: ${why}`);
    }
  }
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
