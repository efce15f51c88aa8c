import { describeValue, isRecord } from './values/data.js';

export interface Limits {
  /** Bytes in a flow file, also after its aliases are expanded. */
  readonly maxFlowBytes: number;
  /** Steps in one flow. */
  readonly maxSteps: number;
  /** Levels of blocks and sub-flows. */
  readonly maxNesting: number;
  /** Levels of one value. */
  readonly maxValueDepth: number;
  /** Trace entries in one run, compensations aside. */
  readonly maxTraceEntries: number;
}

const DEFAULT_LIMITS: Limits = Object.freeze({
  maxFlowBytes: 4 * 1024 * 1024,
  maxSteps: 10_000,
  maxNesting: 32,
  maxValueDepth: 200,
  maxTraceEntries: 500_000,
});

/** Checks a numeric option once, where it is handed in. */
export function wholeNumberOption(option: string, value: unknown, least: number): number {
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= least) return value;
  throw new TypeError(
    `The option ${option} must be a whole number, ${least} or more, but is ${describeValue(value)}`,
  );
}

export function resolveLimits(given: Partial<Limits> = {}): Limits {
  if (!isRecord(given as unknown)) {
    throw new TypeError(`The option limits must be a plain object, but is ${describeValue(given)}`);
  }
  const limits = { ...DEFAULT_LIMITS };
  for (const [key, value] of Object.entries(given)) {
    if (!Object.hasOwn(DEFAULT_LIMITS, key)) {
      const known = Object.keys(DEFAULT_LIMITS).join(', ');
      throw new TypeError(`There is no option limits.${key}. The limits are: ${known}`);
    }
    if (value === undefined) continue;
    limits[key as keyof Limits] = wholeNumberOption(`limits.${key}`, value, 1);
  }
  return Object.freeze(limits);
}

export function limitMessage(what: string, limit: keyof Limits, limits: Limits): string {
  return `${what}: the limit is ${limits[limit]} (option limits.${limit})`;
}
