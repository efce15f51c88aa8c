import { UnusableOutputException } from '../errors.js';
import type { Outcome } from '../trace/entry.js';
import { containerOf, isRepetitive } from '../values/containers.js';
import { Copier, describeMarker, findMarker, isOwnedRecord } from '../values/frozen-copy.js';
import { describeValue, isRecord, type DataRecord } from '../values/data.js';
import { EMPTY, Marker, seal, TOO_DEEP } from '../values/ownership.js';
import { stepError } from './evaluation.js';
import type { Leaf } from './leaf.js';
import { shorten } from './long-output.js';

/** Throws if the journal could not record the values. */
export function requireRecordable(leaf: Leaf, what: string, values: DataRecord): DataRecord {
  const problem = leaf.frame.run.journal.validate(values);
  if (problem === undefined) return values;
  throw stepError(leaf.path, `its ${what} ${problem}`, 'NOT_STORABLE');
}

/**
 * Puts a frozen copy of what a call returned into the outcome, and gives what its mappings are to
 * read. The two differ only for a long output. Throws if the value is of no use.
 */
export function adoptOutput(leaf: Leaf, value: unknown, outcome: Outcome): DataRecord {
  if (value === undefined || value === null) return (outcome.rawOutput = EMPTY);
  const { values, journal } = leaf.frame.run;
  const copier = new Copier(values);
  const raw = copier.copy(value);
  leaf.frame.run.collectSecrets(raw);
  if (isOwnedRecord(raw, values) && !copier.hasShared && journal.validate(raw) === undefined) {
    return (outcome.rawOutput = raw);
  }
  return adoptUnusualOutput(leaf, value, raw, copier, outcome);
}

function adoptUnusualOutput(
  leaf: Leaf,
  value: unknown,
  raw: unknown,
  copier: Copier,
  outcome: Outcome,
): DataRecord {
  if (!needsShortening(leaf, value, raw, copier)) {
    if (isRecord(raw)) return (outcome.rawOutput = raw);
    // Something unreadable does no harm as long as the flow wants nothing from it.
    if (raw instanceof Marker && typeof value === 'object' && leaf.rules.output === undefined) {
      return (outcome.rawOutput = seal({ value: raw }));
    }
    const primitive = typeof value === 'object' ? undefined : `a ${typeof value}`;
    const found = raw instanceof Marker ? raw.reason : (primitive ?? describeValue(value));
    const advice = 'An operation returns an object, so wrap the value: return { value }';
    throw unusable(leaf, `returned ${found}. ${advice}`, undefined);
  }

  const { readable, recorded, picked } = shorten(leaf, value, raw, copier.hasThrown);
  for (const part of picked) {
    if (findMarker(part, TOO_DEEP)) {
      const place = describeMarker('output', findMarker(readable, TOO_DEEP)!);
      throw unusable(leaf, `returned too much: ${place}`, value);
    }
    // A part that is not data is reported by the mapping, which names its place.
    const problem = !findMarker(part) && leaf.frame.run.journal.validate({ part });
    if (problem) throw unusable(leaf, `returned a value that ${problem}`, value);
  }
  outcome.rawOutput = recorded;
  return readable;
}

function needsShortening(leaf: Leaf, value: unknown, raw: unknown, copier: Copier): boolean {
  const { frame, rules } = leaf;
  const { values, journal } = frame.run;
  // An excerpt is read field by field, so a getter that throws spoils no other field.
  if (copier.hasThrown && (rules.output ?? rules.compensate)) {
    const container = containerOf(value, values);
    if (container && !Array.isArray(container)) return true;
  }
  if (!isRecord(raw)) return false;
  if (findMarker(raw, TOO_DEEP) || (copier.hasShared && isRepetitive(raw))) return true;
  return journal.validate(raw) !== undefined;
}

function unusable(leaf: Leaf, text: string, returned: unknown): UnusableOutputException {
  const { module, operation: name } = leaf.rules;
  const operation = module === undefined ? 'its signal' : `${module}.${name}`;
  return new UnusableOutputException(`Step "${leaf.path}": ${operation} ${text}`, returned);
}

/** Keeps what it can of an unusable value, as `adoptOutput` does: undoing may need an id from it. */
export function salvage(leaf: Leaf, returned: unknown, outcome: Outcome): DataRecord | null {
  const { values } = leaf.frame.run;
  const copier = new Copier(values);
  const raw = copier.copy(returned);
  leaf.frame.run.collectSecrets(raw);
  if (!needsShortening(leaf, returned, raw, copier)) {
    return (outcome.rawOutput = isRecord(raw) ? raw : null);
  }
  const { readable, recorded } = shorten(leaf, returned, raw, copier.hasThrown);
  outcome.rawOutput = recorded;
  return readable;
}
