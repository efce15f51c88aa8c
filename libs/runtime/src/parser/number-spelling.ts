import type { SourceProblem } from './source-text.js';

/** Something about the text that does not keep the flow from loading. */
export interface SourceAdvice extends SourceProblem {
  readonly severity: 'warning' | 'info';
}

/** The digits of a decimal, without the point, the exponent and the zeros at either end. */
const significantDigits = (text: string): string =>
  /[1-9](?:\d*[1-9])?/.exec(text.replace(/e.*/i, '').replace('.', ''))?.[0] ?? '';

/** Rounding the end of a long fraction, as of pi, does not count as another value. */
function hasAnotherValue(typed: string, value: number): boolean {
  if (/^0[xo]/.test(typed)) return false;
  if (!Number.isFinite(value)) return true;
  if (value !== 0 && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return false;
  return significantDigits(typed) !== significantDigits(String(value));
}

/** Finds a number that does not read as it was typed. It may be meant as text, such as a version. */
export function checkNumber(
  typed: string,
  value: number,
  offset: number,
): SourceAdvice | undefined {
  // `.inf` and `.nan` have no digit, and can only be meant as numbers.
  if (typed === String(value) || !/\d/.test(typed)) return undefined;
  return {
    severity: hasAnotherValue(typed, value) ? 'warning' : 'info',
    code: 'changed-number',
    message: `The number ${typed.slice(0, 60)} is not kept as typed: it reads as ${value}`,
    suggestion: 'Put it in quotes to keep it as text.',
    offset,
  };
}
