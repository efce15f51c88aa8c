import { describeValue } from '../../libs/core/src/internal.js';
import { suggestName } from '../../libs/platform/src/internal.js';
import type { HttpRequest } from './exchange.js';
import { invalidRequest } from './problem.js';

export function splitUrl({ originalUrl, url }: HttpRequest): { path: string; search: string } {
  const [path = '', ...rest] = (originalUrl ?? url).split('?');
  return { path, search: rest.length > 0 ? `?${rest.join('?')}` : '' };
}

/** Read from the URL, because apps choose their own query parsers. An empty value counts as none. */
export function readQuery<Name extends string>(
  request: HttpRequest,
  names: readonly Name[],
): Partial<Record<Name, string>> {
  const given = new URLSearchParams(splitUrl(request).search);
  const query: Partial<Record<Name, string>> = {};
  for (const name of names) {
    const values = given.getAll(name).filter((value) => value !== '');
    if (values.length > 1)
      throw invalidRequest(name, `${name} must be given once, but is given ${values.length} times`);
    query[name] = values[0];
  }
  // Others are let through, since a guard may read them, unless they look like a typo.
  for (const name of given.keys()) {
    if (names.includes(name as Name) || !names.some((own) => looksLikeTypoOf(name, own))) continue;
    throw invalidRequest(
      name,
      `There is no parameter ${describeValue(name)}. ${suggestName(name, names)}`,
    );
  }
  return query;
}

const looksLikeTypoOf = (name: string, own: string): boolean =>
  [own, `${own}s`, `${own}[]`, `${own}name`].includes(name.toLowerCase());

export function wholeNumber(name: string, text: string | undefined, min: number, max?: number) {
  if (text === undefined) return undefined;
  const value = /^\d{1,15}$/.test(text) ? Number(text) : NaN;
  if (value >= min && value <= (max ?? Infinity)) return value;
  const range = max === undefined ? `${min} or more` : `from ${min} to ${max}`;
  throw invalidRequest(
    name,
    `${name} must be a whole number ${range}, but is ${describeValue(text)}`,
  );
}

/** The header's value, without the quotes that a structured field has. */
export function idempotencyKey({ headers }: HttpRequest): string | undefined {
  const key = headers['idempotency-key'] as string | undefined;
  return key?.replace(/^"([^"\\]*)"$/, '$1');
}
