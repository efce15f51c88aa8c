import type { LimitedRun, LimitQueue, Place, RunLimit } from '../contracts/limit-store.js';
import type { Places } from './places.js';
import { groupKeyOf } from './run-limits.js';

function goesBefore(one: LimitedRun, other: LimitedRun): boolean {
  const index = one.rank.findIndex((value, at) => value !== other.rank[at]);
  return index >= 0 && one.rank[index]! < other.rank[index]!;
}

/** The keys at which a run can be in line, and so can others that want its places. */
export function keysOf({ limits }: LimitedRun): string[] {
  const group = groupKeyOf(limits);
  return [...limits.map(({ key }) => key), ...(group ? [group] : [])];
}

/** Decides, from one reading of some lines and their places, who is let in and who changes lines. */
export class AdmissionRound {
  readonly admitted: { readonly run: LimitedRun; readonly places: Place[] }[] = [];
  /** `from` is given if the run leaves its group's line, where the rest wait for it. */
  readonly moved: { readonly run: LimitedRun; readonly key: string; readonly from?: string }[] = [];
  /** The last key that has had its turn. */
  lastKey: string | undefined;
  private readonly lines: Map<string, LimitedRun[]>;
  /** The groups of which a run has been sent to a full key. */
  private readonly blockedGroups = new Set<string>();
  /** Lines are read at two moments, so a run may be in two of them. */
  private readonly seen = new Set<string>();

  constructor(
    queues: readonly LimitQueue[],
    private readonly places: Places,
  ) {
    this.lines = new Map(queues.map(({ key, runs }) => [key, [...runs]]));
  }

  /** The keys take turns, with one run each. */
  decide(keys: readonly string[], maxRuns: number): void {
    const open = new Set(keys);
    for (let isFirstPass = true; open.size > 0; isFirstPass = false) {
      for (const key of open) {
        if (this.admitted.length === maxRuns) return;
        const before = this.admitted.length;
        while (this.admitted.length === before && this.advance(key));
        if (this.admitted.length === before) open.delete(key);
        if (isFirstPass) this.lastKey = key;
      }
    }
  }

  /** Deals with the first run of a line, or with one that goes before it. False if nothing can be done. */
  private advance(key: string): boolean {
    const { places } = this;
    const line = this.lines.get(key)!;
    const run = line[0];
    if (!run) return false;
    if (this.seen.has(run.id)) return Boolean(line.shift());
    const missing = places.missing(run.id, run.limits);
    const full = missing.filter((limit) => places.isFull(limit));
    if (full.some((limit) => limit.key === key)) return false;
    if (full.length === 0 && this.advanceRival(run)) return true;

    this.seen.add(line.shift()!.id);
    if (full[0]) this.move(run, key, full[0].key, missing.length === run.limits.length);
    else this.admitted.push({ run, places: missing.map((limit) => places.take(run.id, limit)) });
    return true;
  }

  /** An older run that wants one of the same places may be in line at another key. */
  private advanceRival(run: LimitedRun): boolean {
    const isWanted = ({ key }: RunLimit) => run.limits.some((limit) => limit.key === key);
    for (const [key, [rival]] of this.lines) {
      if (rival?.limits.some(isWanted) && goesBefore(rival, run) && this.advance(key)) return true;
    }
    return false;
  }

  /**
   * Only one run of a group goes to the full key. Otherwise the whole group would change lines each
   * time that another of its keys is the full one.
   */
  private move(run: LimitedRun, from: string, fullKey: string, hasNoPlace: boolean): void {
    // One that holds a place must not be behind those that wait for it.
    const group = hasNoPlace ? groupKeyOf(run.limits) : undefined;
    if (group === from) {
      this.lines.set(from, []);
      this.moved.push({ run, key: fullKey, from });
    } else {
      this.moved.push({ run, key: group && this.blockedGroups.has(group) ? group : fullKey });
    }
    if (group) this.blockedGroups.add(group);
  }
}
