import { expect } from '@jest/globals';

/** Fields that hold a user's data. There every key counts, and so does their order. */
const DATA_FIELDS = new Set([
  'attributes',
  'beforeContext',
  'context',
  'details',
  'evaluatedInput',
  'input',
  'mappedOutput',
  'output',
  'overwritten',
  'rawOutput',
]);
/** Answers of the HTTP API, which may gain fields. */
const OPEN_FIELDS = new Set(['detail', 'exported', 'statistics']);
const CLOSED_FIELDS = new Set(['definition', 'subFlows', 'byStatus']);

const isObject = (value) => typeof value === 'object' && value !== null;

/** `actual` with its fields in the order of `recorded`, and without those that may be added. */
function aligned(actual, recorded, open) {
  if (!isObject(actual) || !isObject(recorded)) return actual;
  if (Array.isArray(actual)) return actual.map((item, at) => aligned(item, recorded[at], open));
  const result = {};
  for (const key of Object.keys(open ? recorded : { ...recorded, ...actual })) {
    const inner = (open || OPEN_FIELDS.has(key)) && !CLOSED_FIELDS.has(key);
    result[key] = DATA_FIELDS.has(key) ? actual[key] : aligned(actual[key], recorded[key], inner);
  }
  return result;
}

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Goes down to the first difference, as far as the list item that holds it. */
function firstDifference(actual, recorded, path) {
  const here = { path, actual, recorded };
  if (!isObject(actual) || !isObject(recorded)) return here;
  const key = Object.keys({ ...recorded, ...actual }).find((at) => !same(actual[at], recorded[at]));
  if (key === undefined) return here;
  return Array.isArray(recorded)
    ? { path: `${path}[${key}]`, actual: actual[key], recorded: recorded[key] }
    : firstDifference(actual[key], recorded[key], `${path}.${key}`);
}

/** Fails with the place of the first difference and a diff of what is there. */
export function expectAsRecorded(seen, recorded) {
  const actual = aligned(seen, recorded, false);
  if (same(actual, recorded)) return;
  const difference = firstDifference(actual, recorded, 'seen');
  const show = (value) => `${difference.path} = ${JSON.stringify(value, null, 2)}`;
  try {
    expect(show(difference.actual)).toBe(show(difference.recorded));
  } catch (error) {
    throw new Error(`Differs from the release at ${difference.path}\n\n${error.message}`);
  }
  throw new Error(`Differs from the release at ${difference.path}`);
}

/**
 * The release found differences in some runs replayed on their own flow. Those may come to match, or
 * get past the step at which the release was wrong.
 */
export function expectNoWorseReplay(report, recorded) {
  const isBetter = !recorded.matches && (report.matches || report.compared > recorded.compared);
  if (!isBetter) expectAsRecorded({ report }, { report: withoutRepeatedError(recorded) });
}

/** Where a step no longer failed, the release gave the old error as the new one too. */
function withoutRepeatedError(report) {
  const { kind, message, recorded, actual } = report.difference ?? {};
  if (kind !== 'error' || !actual || actual !== recorded) return report;
  const mended = message.replace(/, and is now .*$/, ', and is now null');
  return { ...report, difference: { ...report.difference, message: mended, actual: null } };
}
