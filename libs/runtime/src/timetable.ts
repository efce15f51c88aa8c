import { Cron } from 'croner';
import { LRUCache } from 'lru-cache';

/** The ticks of a cron expression in a time zone. All times are epoch milliseconds. */
export class Timetable {
  /** Thousands of schedules share an expression, and each answer costs a fraction of a millisecond. */
  private static readonly known = new LRUCache<string, Timetable>({ max: 2000 });
  private readonly cron: Cron;
  private lastNext: { after: number; tick: number | null } | undefined;
  private lastRecent: { key: string; tick: number | undefined } | undefined;

  private constructor(expression: string, timezone: string) {
    // With this rule a list or range of hours, too, fires once when daylight saving begins or ends.
    this.cron = new Cron(expression, { timezone, fixedTimeRule: 'no-wildcard' });
  }

  /** Throws for an expression that cannot be parsed. */
  static of({ cron, timeZone = 'UTC' }: { cron: string; timeZone?: string }): Timetable {
    const key = `${timeZone} ${cron}`;
    let timetable = Timetable.known.get(key);
    if (!timetable) Timetable.known.set(key, (timetable = new Timetable(cron, timeZone)));
    return timetable;
  }

  /** The first tick that is later than `after`. */
  next(after: number): number | null {
    const last = this.lastNext;
    if (last && last.after <= after && after < (last.tick ?? Infinity)) return last.tick;
    const tick = this.cron.nextRun(new Date(after))?.getTime() ?? null;
    this.lastNext = { after, tick };
    return tick;
  }

  /** The earliest of the last `count` ticks up to and including `now`. */
  recent(count: number, now: number): number | undefined {
    const key = `${count} ${this.next(now)}`;
    if (this.lastRecent?.key !== key) {
      const ticks = this.cron.previousRuns(count, new Date(Math.floor(now) + 1));
      this.lastRecent = { key, tick: ticks.at(-1)?.getTime() };
    }
    return this.lastRecent.tick;
  }
}
