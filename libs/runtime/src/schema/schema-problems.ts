import type { ErrorObject } from 'ajv';
import type { DataRecord } from '../../../core/src/index.js';
import { describeValue, type InputProblem } from '../../../core/src/internal.js';
import { pointerKeys } from './subschemas.js';

// Ajv's errors in words that quote no value of the data.

export const MAX_PROBLEMS_IN_MESSAGE = 20;

/** The kind of a value without its content, which may be a secret. */
function kindOf(value: unknown): string {
  if (typeof value === 'string') return 'text';
  return typeof value === 'object' ? describeValue(value) : `a ${typeof value}`;
}

/** The path of the value that an error is about, or of one of its keys. */
export const pathOf = ({ instancePath }: ErrorObject, ...key: unknown[]): string =>
  [...pointerKeys(instancePath), ...key].join('.');

export function toProblem(error: ErrorObject): InputProblem {
  const { keyword, params, message, data } = error;
  const detail = params as DataRecord;
  const at = (...key: unknown[]) => pathOf(error, ...key);
  const other = detail.additionalProperty ?? detail.unevaluatedProperty;

  if (keyword === 'required') return { path: at(detail.missingProperty), message: 'is required' };
  if (other !== undefined) return { path: at(other), message: 'is not a declared key' };
  if (keyword === 'type') return { path: at(), message: `${message}, but is ${kindOf(data)}` };
  const allowed = keyword === 'const' ? [detail.allowedValue] : detail.allowedValues;
  if (allowed) return { path: at(), message: `must be one of ${JSON.stringify(allowed)}` };
  return { path: at(), message: message ?? 'is not valid' };
}

/** `whole` is what to call the data itself, such as "the input". */
export function listProblems(problems: readonly InputProblem[], whole: string): string {
  const listed = problems
    .slice(0, MAX_PROBLEMS_IN_MESSAGE)
    .map(({ path, message }) => `${path ? JSON.stringify(path) : whole} ${message}`);
  const more = problems.length - listed.length;
  if (more > 0) listed.push(`and ${more} more in details.problems`);
  return listed.join('; ');
}
