import type { Timetable } from '../../../runtime/src/internal.js';
import type { ScheduleSettings } from './schedule.js';

/** A tick that is less late than this simply fires, so that a restart or a crash loses none. */
const MISSED_AFTER_MILLIS = 60_000;
const MAX_MADE_UP = 100;

/** The tick to go on with, when `tickAt` is the first that has not been dealt with. It may be to come. */
export function tickToFire(
  timetable: Timetable,
  missed: ScheduleSettings['missed'],
  tickAt: number,
  now: number,
): number | null {
  if (now - tickAt < MISSED_AFTER_MILLIS) return tickAt;
  if (missed === 'skip') return timetable.next(now - 1);
  return Math.max(tickAt, timetable.recent(missed === 'all' ? MAX_MADE_UP : 1, now) ?? tickAt);
}
