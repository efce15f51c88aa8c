import { HEADER } from '../values/ownership.js';

/** The HTTP headers that carry credentials, in lower case. */
export const CREDENTIAL_HEADERS: ReadonlySet<string> = new Set([
  'authorization',
  'proxy-authorization',
  'cookie',
  'set-cookie',
  'api-key',
  'x-api-key',
  'x-api-token',
  'x-auth-token',
  'x-access-token',
  'x-csrf-token',
  'x-xsrf-token',
  'x-amz-security-token',
  'x-goog-api-key',
  'x-vault-token',
  'private-token',
  'ocp-apim-subscription-key',
]);

/** The keys under which HTTP clients and servers keep headers, in lower case. */
export const HEADER_LISTS: ReadonlySet<string> = new Set([
  'headers',
  'header',
  '_header',
  'rawheaders',
  'requestheaders',
  'responseheaders',
]);

/** Axios takes `{ username, password }` under this key, and makes an `Authorization` of it. */
export const BASIC_AUTH = 'auth';

const KEYS = new Set([...CREDENTIAL_HEADERS, ...HEADER_LISTS, BASIC_AUTH]);

// Every key of every value is tested, so nearly all are ruled out by their length and first letter.
const slotOf = (key: string): number => ((key.length & 31) << 5) | (key.charCodeAt(0) & 31);
const SLOTS = new Uint8Array(1024);
for (const key of KEYS) SLOTS[slotOf(key)] = 1;

/** `HEADER` for a key that may lead to a credential, and otherwise 0. */
export function traitsOfKey(key: string): number {
  return SLOTS[slotOf(key)] === 1 && KEYS.has(key.toLowerCase()) ? HEADER : 0;
}

export function traitsOfKeys(keys: readonly string[]): number {
  return keys.some((key) => traitsOfKey(key) !== 0) ? HEADER : 0;
}
