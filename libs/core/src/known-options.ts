import { suggestName } from './definition/nearest.js';
import { describeValue, isRecord } from './values/data.js';

/** A misspelt option would otherwise do nothing, and nobody would be told. */
export function refuseUnknownOptions(
  owner: string,
  options: unknown,
  known: readonly string[],
): void {
  if (!isRecord(options)) {
    throw new TypeError(`${owner} takes an object of options, but got ${describeValue(options)}`);
  }
  for (const key of Object.keys(options)) {
    if (known.includes(key)) continue;
    throw new TypeError(
      `${owner} has no option ${JSON.stringify(key)}. ${suggestName(key, known)}`,
    );
  }
}
