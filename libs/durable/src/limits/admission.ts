import type { LimitedRun, LimitQueue, LimitStore, Place } from '../contracts/limit-store.js';
import type { StoredRun } from '../contracts/run-store.js';
import { Places } from './places.js';

const MIN_KEYS_PER_ROUND = 16;
const DEPTH = 8;
/** Runs that another key holds up often come in thousands, and stand before one that could start. */
const DEPTH_WHILE_MOVING = 200;

interface Decisions {
  readonly admitted: { readonly run: LimitedRun; readonly places: Place[] }[];
  readonly moved: { readonly run: LimitedRun; readonly key: string }[];
  /** The last key that has had its turn. */
  lastKey: string | undefined;
}

/** Whether, by what was read alone, nobody in this line can be let in. */
function isSettled({ key, runs: [first] }: LimitQueue, places: Places): boolean {
  const limit = first && places.missing(first.id, first.limits).find((each) => each.key === key);
  return !first || (limit !== undefined && places.isFull(limit));
}

/** Keys take turns, with one run each. A run that is held up by another key gets in line there. */
function decide(queues: readonly LimitQueue[], places: Places, maxRuns: number): Decisions {
  const decisions: Decisions = { admitted: [], moved: [], lastKey: undefined };
  const admitOne = (key: string, line: LimitedRun[]): boolean => {
    for (let run = line.shift(); run; run = line.shift()) {
      const { id } = run;
      const missing = places.missing(id, run.limits);
      const full = missing.filter((limit) => places.isFull(limit));
      if (full.some((limit) => limit.key === key)) return false;
      if (full[0]) decisions.moved.push({ run, key: full[0].key });
      else {
        decisions.admitted.push({ run, places: missing.map((limit) => places.take(id, limit)) });
        return true;
      }
    }
    return false;
  };
  const lines = new Map(queues.map(({ key, runs }) => [key, [...runs]]));
  for (let isFirstPass = true; lines.size > 0; isFirstPass = false) {
    for (const [key, line] of lines) {
      if (decisions.admitted.length === maxRuns) return decisions;
      if (!admitOne(key, line)) lines.delete(key);
      if (isFirstPass) decisions.lastKey = key;
    }
  }
  return decisions;
}

/**
 * Lets runs in under their concurrency limits, for one worker's free slots. It goes round the keys that
 * have checks. A check is dropped only by a round that read it and then found nothing to do for its key,
 * so neither a crash nor a race between workers can leave a free place unnoticed.
 */
export class Admission {
  private afterKey = '';
  private depth = DEPTH;
  /** Nothing has changed since this way round the keys began at the first. */
  private isQuiet = false;

  constructor(private readonly store: LimitStore) {}

  /** `more` says that another round is worth making. `onError` gets the failure of one run's write. */
  async admit(
    maxRuns: number,
    now: number,
    leaseMillis: number,
    onError: (error: unknown) => void,
  ) {
    const { store } = this;
    if (this.afterKey === '') this.isQuiet = true;
    const maxKeys = Math.max(maxRuns, MIN_KEYS_PER_ROUND);
    const queues = await store.queues(this.afterKey, maxKeys, this.depth);
    const keys = new Set(
      queues.flatMap(({ runs }) => runs.flatMap(({ limits }) => limits.map(({ key }) => key))),
    );
    const places = new Places(keys.size > 0 ? await store.held([...keys]) : []);
    const checks = queues.flatMap((queue) => (isSettled(queue, places) ? queue.checks : []));
    const { admitted, moved, lastKey } = decide(queues, places, maxRuns);

    const [claimed, moves, dropped] = await Promise.all([
      Promise.all(
        admitted.map((each) => store.admit(each.run, each.places, now, leaseMillis).catch(onError)),
      ),
      Promise.all(moved.map(({ run, key }) => store.move(run, key).catch(onError))),
      checks.length > 0 && store.dropChecks(checks).then(() => true, onError),
    ]);
    const runs = claimed.filter((run): run is StoredRun => run !== undefined);
    if (runs.length > 0 || moves.includes(true) || dropped) this.isQuiet = false;
    this.depth = moved.length > 0 ? DEPTH_WHILE_MOVING : DEPTH;
    const isAtEnd = queues.length < maxKeys && lastKey === queues.at(-1)?.key;
    this.afterKey = isAtEnd ? '' : lastKey!;
    return { runs, more: !(isAtEnd && this.isQuiet) };
  }
}
