import { describeValue, isRecord, messageOf } from '../../core/src/internal.js';
import { MISSED_MODES, OVERLAP_MODES, type ScheduleDefinition } from '../../core/src/internal.js';
import { Timetable } from './timetable.js';

export interface ScheduleProblem {
  readonly key: keyof ScheduleDefinition;
  readonly message: string;
}

/** With the flow's name and the tick's time, it has to fit a run's id. */
const MAX_NAME_LENGTH = 128;
const MAX_CRON_LENGTH = 500;
const NAME = /^[^\p{Cc}\p{Surrogate}]+$/u;
const CRON =
  'five fields (minute, hour, day, month, weekday) such as "0 2 * * *", or six with seconds first';
/** Each run has these attributes from its schedule. */
const OWN_ATTRIBUTES = ['scheduleName', 'scheduledAt'];

/** Only names that are right, of which there are a few hundred. Each check takes a while. */
const knownZones = new Set<unknown>(['UTC']);

const mustBe = (key: ScheduleProblem['key'], accepted: string, found: unknown, why = '') => ({
  key,
  message: `${key} must be ${accepted}, but is ${describeValue(found)}${why && `: ${why}`}`,
});

function isTimeZone(timeZone: unknown): boolean {
  if (knownZones.has(timeZone)) return true;
  // Only some versions of Node take an offset.
  if (typeof timeZone !== 'string' || !/^[a-z]/i.test(timeZone)) return false;
  try {
    knownZones.add(new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone);
    return true;
  } catch {
    return false;
  }
}

function cronProblem(cron: unknown, timeZone: string): ScheduleProblem | undefined {
  if (typeof cron !== 'string') return mustBe('cron', CRON, cron);
  if (cron.length > MAX_CRON_LENGTH)
    return mustBe('cron', `at most ${MAX_CRON_LENGTH} characters long`, cron);
  // The library would also take a date, and a seventh field for the year.
  if (!/^(@\w+|[^\s:]+( +[^\s:]+){4,5})$/.test(cron.trim())) return mustBe('cron', CRON, cron);
  try {
    if (Timetable.of({ cron, timeZone }).next(Date.now()) !== null) return undefined;
    return mustBe('cron', 'a time that comes', cron, 'no month that it names has such a day');
  } catch (error) {
    return mustBe('cron', CRON, cron, messageOf(error).replace(/^Cron\w+: /, ''));
  }
}

export function scheduleNameProblem(name: unknown): ScheduleProblem | undefined {
  if (typeof name === 'string' && name.length <= MAX_NAME_LENGTH && NAME.test(name))
    return undefined;
  const accepted = `text of 1 to ${MAX_NAME_LENGTH} characters without control characters`;
  return mustBe('name', accepted, name);
}

/** What is wrong with a schedule by itself, whether it comes from a flow or from `FlowSchedules.set`. */
export function scheduleProblems(schedule: ScheduleDefinition): ScheduleProblem[] {
  const { name, cron, timeZone = 'UTC', input, attributes, tickAs } = schedule;
  const hasZone = isTimeZone(timeZone);
  const problems = [scheduleNameProblem(name), cronProblem(cron, hasZone ? timeZone : 'UTC')];
  if (!hasZone)
    problems.push(mustBe('timeZone', 'an IANA name such as "Europe/Berlin" or "UTC"', timeZone));
  for (const [key, modes] of [
    ['overlap', OVERLAP_MODES],
    ['missed', MISSED_MODES],
  ] as const) {
    if (schedule[key] !== undefined && !modes.some((mode) => mode === schedule[key]))
      problems.push(mustBe(key, `one of ${modes.join(', ')}`, schedule[key]));
  }
  if (tickAs !== undefined) {
    if (scheduleNameProblem(tickAs))
      problems.push(mustBe('tickAs', `a key of 1 to ${MAX_NAME_LENGTH} characters`, tickAs));
    else if (isRecord(input) && Object.hasOwn(input, tickAs))
      problems.push(mustBe('tickAs', 'a key that input does not have', tickAs));
  }
  for (const own of OWN_ATTRIBUTES) {
    if (!isRecord(attributes) || !Object.hasOwn(attributes, own)) continue;
    const message = `attributes must not have "${own}", which the schedule sets itself`;
    problems.push({ key: 'attributes', message });
  }
  return problems.filter((problem) => problem !== undefined);
}
