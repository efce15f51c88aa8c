import { FlowCancelledException, FlowFailedException } from '../../../core/src/index.js';
import type { DataRecord, ErrorKind } from '../../../core/src/index.js';
import { describeValue, ERROR_CLASSES, isRecord, serialize } from '../../../core/src/internal.js';
import type { Decision, Effect } from '../../../core/src/internal.js';
import { hasWithheld } from './withheld.js';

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
  /** Only the export of a stored run has these three. `seq` is the number of the entry's record. */
  readonly seq?: number;
  readonly effect?: Effect;
  readonly decision?: Decision;
}

/** A record of a durable run that has no trace entry, such as a cancellation or a retry's delay. */
export interface RecordedMark {
  readonly seq: number;
  readonly kind: string;
  readonly path?: string;
  readonly attempt?: number;
}

export interface Recording {
  readonly status: string;
  readonly ended: boolean;
  readonly input: DataRecord;
  readonly output: unknown;
  readonly entries: readonly RecordedEntry[];
  readonly byKey: ReadonlyMap<string, RecordedEntry>;
  /** Present when the recording tells in which order everything happened. */
  readonly marks: readonly RecordedMark[] | undefined;
}

type EntryId = Pick<RecordedEntry, 'path' | 'attempt' | 'compensation'>;

/** Tells an entry from all others of its run. */
export const keyOf = ({ path, attempt, compensation }: EntryId): string =>
  `${compensation ? 'undo' : 'do'} ${attempt} ${path}`;

export const markKey = ({ kind, attempt, path }: Omit<RecordedMark, 'seq'>): string =>
  `${kind} ${attempt} ${path}`;

export const isTroubled = ({ status, entries }: Recording): boolean =>
  status !== 'completed' || entries.some(({ error }) => error);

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
const TEXT: Rule = ['text', (value) => typeof value === 'string'];
const WHOLE: Rule = ['a whole number', Number.isInteger];
const oneOf = (...words: string[]): Rule => [
  `one of ${words.join(', ')}`,
  (value) => words.includes(value as string),
];
const optional = ([accepted, fits]: Rule): Rule => [
  accepted,
  (value) => value === undefined || value === null || fits(value),
];
const MARK: Record<keyof RecordedMark, Rule> = {
  seq: WHOLE,
  kind: TEXT,
  path: optional(TEXT),
  attempt: optional(WHOLE),
};
const ENTRY: Record<keyof RecordedEntry, Rule> = {
  path: TEXT,
  attempt: WHOLE,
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
  seq: optional(WHOLE),
  effect: optional(oneOf('none', 'unknown', 'returned')),
  decision: optional(oneOf('proceed', 'retry', 'onErrorRetry', 'fail', 'interrupted')),
};

function malformed(text: string): TypeError {
  const accepted = 'a FlowResult, a FlowFailedException or the parsed JSON of a result';
  return new TypeError(`This is not a recording of a run: ${text}. Give ${accepted}`);
}

function check<Value>(place: string, value: unknown, [accepted, fits]: Rule): Value {
  if (fits(value)) return value as Value;
  throw malformed(`${place} must be ${accepted}, but is ${describeValue(value)}`);
}

function readList<Item>(place: string, given: unknown, rules: Record<keyof Item, Rule>): Item[] {
  return check<unknown[]>(place, given, ['a list', Array.isArray]).map((each, index) => {
    const item = check<DataRecord>(`${place}[${index}]`, each, OBJECT);
    for (const [key, rule] of Object.entries<Rule>(rules)) {
      check(`${place}[${index}].${key}`, item[key], rule);
    }
    return item as Item;
  });
}

export function readRecording(given: unknown): Recording {
  if (given instanceof Promise) throw malformed('it is a promise, which has to be awaited');
  const thrown = given instanceof FlowFailedException || given instanceof FlowCancelledException;
  const run = check<DataRecord>('it', toJson(thrown ? given.result : given), OBJECT);
  const trace = check<DataRecord>('trace', run.trace, OBJECT);
  const list = check<unknown[]>('trace.entries', trace.entries, ['a list', Array.isArray]);
  const status = check<string>('status', run.status, oneOf(...STATUSES));
  const input = check<DataRecord>('input', run.input, OBJECT);
  if (status === 'completed') check('output', run.output, OBJECT);

  const entries = readList<RecordedEntry>('trace.entries', list, ENTRY);
  const byKey = new Map<string, RecordedEntry>();
  for (const [index, entry] of entries.entries()) {
    if (byKey.has(keyOf(entry))) {
      throw malformed(
        `trace.entries[${index}] repeats an attempt of ${JSON.stringify(entry.path)}`,
      );
    }
    byKey.set(keyOf(entry), entry);
  }
  const isOrdered = run.marks !== undefined && entries.every(({ seq }) => typeof seq === 'number');
  const marks = isOrdered ? readList<RecordedMark>('marks', run.marks, MARK) : undefined;
  const ended = ENDED.includes(status);
  return { status, ended, input, output: run.output, entries, byKey, marks };
}
