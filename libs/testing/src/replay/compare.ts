import type { ParkRequest, RunResult } from '../../../core/src/internal.js';
import type { StepTraceEntry } from '../../../core/src/index.js';
import { keyOf, toJson, type RecordedEntry, type Recording } from './recording.js';
import { findMismatch, type Mismatch } from './withheld.js';

export interface ReplayDifference {
  /**
   * `input`: a step gets other values. `error`: its mappings fail, or no longer do. `new`,
   * `missing` and `order`: the run takes another way. `status` and `output`: it ends differently.
   */
  readonly kind: 'input' | 'error' | 'new' | 'missing' | 'order' | 'status' | 'output';
  /** The step's place in the run. Empty for the run as a whole. */
  readonly path: string;
  readonly message: string;
  readonly recorded?: unknown;
  readonly actual?: unknown;
}

export interface ReplayReport {
  readonly matches: boolean;
  /** How many entries of the recorded trace were found to be the same. */
  readonly compared: number;
  readonly difference?: ReplayDifference;
}

/** What one pass of a replay did. */
export interface Replayed {
  readonly end: RunResult;
  /** Its trace, in the order that the recording has. */
  readonly entries: readonly StepTraceEntry[];
  /** Tells the entries whose absence from the recording proves nothing. */
  readonly isExcused: (entry: StepTraceEntry) => boolean;
  /** It got no further than this, and was cancelled only so that it ends. */
  readonly parkedOn: ParkRequest | undefined;
}

type Entry = RecordedEntry | StepTraceEntry;

const MAX_QUOTE = 200;

function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? 'absent';
  return text.length > MAX_QUOTE ? `${text.slice(0, MAX_QUOTE)}…` : text;
}

function nameOf({ path, attempt, compensation }: Entry): string {
  const step = `${compensation ? 'the compensation of ' : ''}step ${JSON.stringify(path)}`;
  return attempt > 1 ? `attempt ${attempt} of ${step}` : step;
}

const sentence = (text: string): string => text[0]!.toUpperCase() + text.slice(1);

function changed(
  kind: ReplayDifference['kind'],
  path: string,
  subject: string,
  { at, recorded, actual }: Mismatch,
): ReplayDifference {
  const message = sentence(`${subject}: ${at} was ${quote(recorded)}, and is now ${quote(actual)}`);
  return { kind, path, message, recorded, actual };
}

function compareAttempt(recorded: RecordedEntry, actual: StepTraceEntry) {
  const { path } = recorded;
  const was = recorded.error?.message ?? null;
  // A step that now gets as far as its call has only the recorded error for an answer.
  const isMended = was !== null && !recorded.evaluatedInput && actual.evaluatedInput;
  const is = isMended ? null : (actual.error?.message ?? null);
  const failure = () =>
    changed('error', path, nameOf(actual), { at: 'the error', recorded: was, actual: is });
  if (!recorded.evaluatedInput !== !actual.evaluatedInput && (was ?? is) !== null) return failure();
  const mismatch = findMismatch(recorded.evaluatedInput, toJson(actual.evaluatedInput), 'input');
  if (mismatch) return changed('input', path, nameOf(actual), mismatch);
  if (!recorded.error !== !actual.error) return failure();
  const raised = compareRaised(recorded, actual);
  return raised && changed('error', path, nameOf(actual), raised);
}

/** Other errors come from the recording, but that of a `fail` step comes from the flow. */
function compareRaised(
  { error: was }: RecordedEntry,
  { error: is, evaluatedInput }: StepTraceEntry,
) {
  if (evaluatedInput || was?.kind !== 'business' || is?.kind !== 'business') return undefined;
  return findMismatch(was.code, is.code, "the error's code");
}

function compareWays(
  recording: Recording,
  recorded: RecordedEntry | undefined,
  actual: StepTraceEntry | undefined,
  reached: ReadonlySet<string>,
): ReplayDifference {
  const differs = (kind: ReplayDifference['kind'], entry: Entry, text: string) => ({
    kind,
    path: entry.path,
    message: sentence(`${nameOf(entry)} ${text}`),
    ...(recorded && { recorded: recorded.path }),
    ...(actual && { actual: actual.path }),
  });
  if (recorded && actual?.skipped && actual.path === recorded.path) {
    return differs('missing', recorded, 'ran in the recording, and is now skipped');
  }
  if (actual && recorded?.skipped && actual.path === recorded.path) {
    return differs('new', actual, 'was skipped in the recording, and now runs');
  }
  if (actual && !recording.byKey.has(keyOf(actual))) {
    if (actual.error && !actual.evaluatedInput) {
      return differs('error', actual, `now fails: ${actual.error.message}`);
    }
    const instead = recorded ? `, which has ${nameOf(recorded)} there` : '';
    return differs('new', actual, `is not in the recording${instead}`);
  }
  if (actual && reached.has(keyOf(recorded!))) {
    return differs('order', actual, `now comes before ${nameOf(recorded!)}`);
  }
  return differs('missing', recorded!, 'is in the recording, and is no longer reached');
}

function compareEnds(recording: Recording, { end: { result, failure }, parkedOn }: Replayed) {
  if (!recording.ended) return undefined;
  const status = parkedOn ? 'parked' : result.status;
  if (status !== recording.status) {
    const mismatch = { at: 'status', recorded: recording.status, actual: status };
    const difference = changed('status', '', 'the run', mismatch);
    const cause = parkedOn ?? failure;
    const reason = cause ? ` (${cause.error.message})` : '';
    return { ...difference, message: difference.message + reason };
  }
  if (result.status !== 'completed') return undefined;
  const mismatch = findMismatch(recording.output, toJson(result.output), 'output');
  return mismatch && changed('output', '', 'the run', mismatch);
}

export function compare(recording: Recording, replayed: Replayed): ReplayReport {
  const { entries: all, isExcused } = replayed;
  const actuals = all.filter((entry) => !isExcused(entry));
  let compared = 0;
  let difference: ReplayDifference | undefined;
  for (; compared < Math.max(actuals.length, recording.entries.length); compared++) {
    const [recorded, actual] = [recording.entries[compared], actuals[compared]];
    if (recorded && actual && keyOf(recorded) === keyOf(actual)) {
      difference = compareAttempt(recorded, actual);
    } else {
      // What took the place of a recorded step explains its absence, excused or not.
      const following = all[compared === 0 ? 0 : all.indexOf(actuals[compared - 1]!) + 1];
      const reached = new Set(actuals.map(keyOf));
      const displaced = recorded && !reached.has(keyOf(recorded));
      difference = compareWays(recording, recorded, displaced ? following : actual, reached);
    }
    if (difference) break;
  }
  difference ??= compareEnds(recording, replayed);
  return difference ? { matches: false, compared, difference } : { matches: true, compared };
}
