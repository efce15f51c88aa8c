import { describeValue, isRecord, suggestName } from '../../core/src/internal.js';

export function checkOptions(maker: string, options: unknown, known: readonly string[]): void {
  if (!isRecord(options)) {
    throw new TypeError(`${maker}() takes an object of options, but got ${describeValue(options)}`);
  }
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new TypeError(`${maker}() has no option ${unknown}. ${suggestName(unknown, known)}`);
}
