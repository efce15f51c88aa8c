import { describeValue, isRecord } from '../../core/src/internal.js';
import { refuseUnknownOptions, wholeNumberOption } from '../../platform/src/internal.js';

export const timeoutOf = ({ timeoutMillis }: { readonly timeoutMillis?: number }): number =>
  Math.min(wholeNumberOption('timeoutMillis', timeoutMillis ?? 15_000, 100), 2 ** 31 - 1);

/** A store takes the shared options and exactly one of two that name its database. */
export function checkOptions(
  factoryName: string,
  options: unknown,
  sources: [string, string],
): void {
  const accepted = `${factoryName}() takes either { ${sources[0]} } or { ${sources[1]} }`;
  // A string is not shown, as it may be a connection string.
  if (typeof options === 'string') throw new TypeError(`${accepted}, but got a string`);
  if (!isRecord(options)) throw new TypeError(`${accepted}, but got ${describeValue(options)}`);
  refuseUnknownOptions(`${factoryName}()`, options, [...sources, 'migrate', 'timeoutMillis']);
  const given = sources.filter((source) => options[source] !== undefined).length;
  if (given !== 1) throw new TypeError(`${accepted}, but got ${given ? 'both' : 'neither'}`);
  if (options.migrate !== undefined && typeof options.migrate !== 'boolean') {
    throw badOption(factoryName, 'migrate', 'true or false', options.migrate);
  }
}

export function badOption(
  factoryName: string,
  name: string,
  accepted: string,
  found: unknown,
): TypeError {
  const shown = typeof found === 'string' && found !== '' ? 'a string' : describeValue(found);
  return new TypeError(
    `The option ${name} of ${factoryName}() must be ${accepted}, but is ${shown}`,
  );
}
