import { FlowCancelledException, FlowFailedException } from '../../../core/src/index.js';
import type { DataRecord, ErrorKind } from '../../../core/src/index.js';
import { describeValue, ERROR_CLASSES, isRecord, serialize } from '../../../core/src/internal.js';
import { hasWithheld } from './shown.js';

export interface RecordedError {
  readonly name?: string;
  readonly kind: ErrorKind;
  readonly message: string;
  readonly code?: string;
  readonly details?: unknown;
  readonly cause?: unknown;
}

export interface RecordedEntry {
  readonly path: string;
  readonly attempt: number;
  readonly evaluatedInput: DataRecord | null;
  readonly rawOutput: DataRecord | null;
  readonly error: RecordedError | null;
  readonly startTime: number;
  readonly endTime: number;
  readonly skipped: boolean;
  readonly compensation: boolean;
}

export interface Recording {
  readonly status: string;
  readonly ended: boolean;
  readonly input: DataRecord;
  readonly output: unknown;
  readonly entries: readonly RecordedEntry[];
  readonly byKey: ReadonlyMap<string, RecordedEntry>;
}

type Place = Pick<RecordedEntry, 'path' | 'attempt' | 'compensation'>;

/** Tells an entry from all others of its run. */
export const keyOf = ({ path, attempt, compensation }: Place): string =>
  `${compensation ? 'undo' : 'do'} ${attempt} ${path}`;

export const toJson = (value: unknown): unknown =>
  JSON.parse(JSON.stringify(serialize(value) ?? null));

export const isError = (value: unknown): value is RecordedError =>
  isRecord(value) &&
  (Object.hasOwn(ERROR_CLASSES, String(value.kind)) || hasWithheld(value.kind)) &&
  typeof value.message === 'string';

/** A flow that keeps `${errorKind}` under a sensitive key has made a secret of the word. */
export function kindOf({ kind, name }: RecordedError): ErrorKind {
  if (Object.hasOwn(ERROR_CLASSES, kind)) return kind;
  if (name === 'SystemException') return 'system';
  return name === 'StepExecutionException' ? 'stepExecution' : 'business';
}

const ENDED = ['completed', 'failed', 'cancelled'];
const STATUSES = [...ENDED, 'queued', 'running', 'waiting', 'parked'];

type Rule = readonly [accepted: string, fits: (value: unknown) => boolean];
const OBJECT: Rule = ['an object', isRecord];
const VALUES: Rule = ['an object or null', (value) => value === null || isRecord(value)];
const TIME: Rule = ['epoch milliseconds', Number.isFinite];
const FLAG: Rule = ['true or false', (value) => typeof value === 'boolean'];
const ENTRY: Record<keyof RecordedEntry, Rule> = {
  path: ['text', (value) => typeof value === 'string'],
  attempt: ['a whole number', Number.isInteger],
  evaluatedInput: VALUES,
  rawOutput: VALUES,
  error: [
    'null or an error with a kind and a message',
    (value) => value === null || isError(value),
  ],
  startTime: TIME,
  endTime: TIME,
  skipped: FLAG,
  compensation: FLAG,
};

function malformed(text: string): TypeError {
  const accepted = 'a FlowResult, a FlowFailedException or the parsed JSON of a result';
  return new TypeError(`This is not a recording of a run: ${text}. Give ${accepted}`);
}

function check<Value>(place: string, value: unknown, [accepted, fits]: Rule): Value {
  if (fits(value)) return value as Value;
  throw malformed(`${place} must be ${accepted}, but is ${describeValue(value)}`);
}

function readEntry(given: unknown, index: number): RecordedEntry {
  const place = `trace.entries[${index}]`;
  const entry = check<DataRecord>(place, given, OBJECT);
  for (const [key, rule] of Object.entries(ENTRY)) check(`${place}.${key}`, entry[key], rule);
  return entry as unknown as RecordedEntry;
}

export function readRecording(given: unknown): Recording {
  if (given instanceof Promise) throw malformed('it is a promise, which has to be awaited');
  const thrown = given instanceof FlowFailedException || given instanceof FlowCancelledException;
  const run = check<DataRecord>('it', toJson(thrown ? given.result : given), OBJECT);
  const trace = check<DataRecord>('trace', run.trace, OBJECT);
  const list = check<unknown[]>('trace.entries', trace.entries, ['a list', Array.isArray]);
  const status = check<string>('status', run.status, [
    `one of ${STATUSES.join(', ')}`,
    (value) => STATUSES.includes(value as string),
  ]);
  const input = check<DataRecord>('input', run.input, OBJECT);
  if (status === 'completed') check('output', run.output, OBJECT);

  const entries = list.map(readEntry);
  const byKey = new Map<string, RecordedEntry>();
  for (const [index, entry] of entries.entries()) {
    if (byKey.has(keyOf(entry))) {
      throw malformed(
        `trace.entries[${index}] repeats an attempt of ${JSON.stringify(entry.path)}`,
      );
    }
    byKey.set(keyOf(entry), entry);
  }
  return { status, ended: ENDED.includes(status), input, output: run.output, entries, byKey };
}
