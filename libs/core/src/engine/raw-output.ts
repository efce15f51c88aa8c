import { UnusableOutputException } from '../errors.js';
import { frozenCopy, describeMarker, findMarker, isOwnedRecord } from '../values/frozen-copy.js';
import { describeValue, isRecord, type DataRecord } from '../values/data.js';
import { EMPTY, Marker, seal, TOO_DEEP } from '../values/ownership.js';
import { stepError } from './evaluation.js';
import type { Leaf } from './leaf.js';

/** Throws if the journal could not record the values. */
export function requireRecordable(leaf: Leaf, what: string, values: DataRecord): DataRecord {
  const problem = leaf.frame.run.journal.validate(values);
  if (problem === undefined) return values;
  throw stepError(leaf.path, `its ${what} ${problem}`, 'NOT_STORABLE');
}

/** A frozen copy of what a call returned. Throws if that is of no use. */
export function adoptOutput(leaf: Leaf, value: unknown): DataRecord {
  if (value === undefined || value === null) return EMPTY;
  const { values, journal } = leaf.frame.run;
  const raw = frozenCopy(value, values);
  const isData = isOwnedRecord(raw, values);
  if (!isData && !isRecord(raw)) {
    // Something unreadable does no harm as long as the flow wants nothing from it.
    const unread = leaf.rules.output === undefined;
    if (raw instanceof Marker && typeof value === 'object' && unread) return seal({ value: raw });
    const primitive = typeof value === 'object' ? undefined : `a ${typeof value}`;
    const found = raw instanceof Marker ? raw.reason : (primitive ?? describeValue(value));
    const advice = 'An operation returns an object, so wrap the value: return { value }';
    throw unusable(leaf, `returned ${found}. ${advice}`, undefined);
  }
  leaf.frame.run.collectSecrets(raw);
  const tooDeep = !isData && findMarker(raw, TOO_DEEP);
  if (tooDeep) throw unusable(leaf, `returned too much: ${describeMarker('output', tooDeep)}`, raw);
  const problem = journal.validate(raw);
  if (problem !== undefined) throw unusable(leaf, `returned a value that ${problem}`, raw);
  return raw;
}

function unusable(leaf: Leaf, text: string, returned: unknown): UnusableOutputException {
  const { module, operation: name } = leaf.rules;
  const operation = module === undefined ? 'its signal' : `${module}.${name}`;
  return new UnusableOutputException(`Step "${leaf.path}": ${operation} ${text}`, returned);
}

/** Keeps what it can of an unusable value: undoing the call may need an id from it. */
export function salvage(leaf: Leaf, returned: unknown): DataRecord | null {
  const { values, journal } = leaf.frame.run;
  const raw = frozenCopy(returned, values);
  if (!isRecord(raw)) return null;
  leaf.frame.run.collectSecrets(raw);
  const fits = (record: DataRecord) => journal.validate(record) === undefined;
  if (fits(raw)) return raw;
  const fields = Object.entries(raw).filter(([key, field]) => fits({ [key]: field }));
  const smaller = seal(Object.fromEntries(fields));
  return fits(smaller) ? smaller : null;
}
