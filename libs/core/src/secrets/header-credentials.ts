import { isBytes, partsOf } from '../values/builtins.js';
import { isRecord, tagOf, type DataRecord } from '../values/data.js';
import { HEADER, isReference, traitsOf } from '../values/ownership.js';
import { MASKED, SERIALIZE } from '../values/serialize.js';
import { BASIC_AUTH, CREDENTIAL_HEADERS, HEADER_LISTS, traitsOfKey } from './header-names.js';

export interface Credential {
  /** The header's name, as it was written. */
  readonly name: string;
  readonly value: string;
}

/** An error can lead to a socket or an ORM, and from there to the whole app. */
const MAX_FIELDS_OF_ERROR = 20_000;
/** Shorter cookies hold settings, such as `theme=system`, whose values are ordinary words. */
const MIN_SESSION_LENGTH = 16;

const SCHEMES = 'bearer|basic|digest|token|negotiate|ntlm|oauth|apikey|dpop|aws4-hmac-sha256';
const STARTS_WITH_SCHEME = new RegExp(`^(?:${SCHEMES}) +\\S`, 'i');
const QUOTED_HEADER = new RegExp(
  `\\b(${[...CREDENTIAL_HEADERS].join('|')})\\\\?["']?: ?\\\\?["']?((?:(?:${SCHEMES}) )?[\\w.~+/=%-]{16,})`,
  'gi',
);

/** Outside a list of headers, `authorization` may be a payment's and `cookie` a product. */
export function isCredential(name: string, value: string, amongHeaders: boolean): boolean {
  const header = name.toLowerCase();
  if (!CREDENTIAL_HEADERS.has(header) || value === '' || value === MASKED) return false;
  if (amongHeaders) return true;
  if (header === 'authorization') return STARTS_WITH_SCHEME.test(value);
  return header !== 'cookie' || /^[^\s=]+=\S/.test(value);
}

/** The header's value, and the parts of it that may turn up on their own. */
export function secretsIn({ name, value }: Credential): string[] {
  if (/cookie$/i.test(name)) {
    // What follows the first pair of a `Set-Cookie` are attributes, such as the domain.
    const pairs = value.split(';', /^set/i.test(name) ? 1 : undefined);
    const values = pairs.map((pair) => pair.slice(pair.indexOf('=') + 1).trim());
    return [value, ...values.filter(({ length }) => length >= MIN_SESSION_LENGTH)];
  }
  const token = /authorization$/i.test(name) ? /^\S+ +(\S+)$/.exec(value)?.[1] : undefined;
  return token === undefined ? [value] : [value, token];
}

/** Searches a value that a run holds or shows. What is in `seen` is not searched again. */
export function credentialsIn(value: unknown, seen: WeakSet<object>): Credential[] {
  return new Search(seen, false).run(value);
}

/** Searches all that a logger may print of an error, and text that quotes a header. Never throws. */
export function credentialsInError(error: object): Credential[] {
  return new Search(new WeakSet(), true).run(error);
}

class Search {
  private readonly found: Credential[] = [];
  /** Breadth first, so that a large response body does not use up the limit before the headers. */
  private readonly queue: object[] = [];
  private fields = 0;

  constructor(
    private readonly seen: WeakSet<object>,
    private readonly inError: boolean,
  ) {}

  run(root: unknown): Credential[] {
    this.enqueue(root);
    for (const value of this.queue) {
      try {
        if (isBytes(value) || isReference(value) || SERIALIZE in value) continue;
        for (const [key, part] of this.inError ? printedPartsOf(value) : partsOf(value)) {
          if (this.inError && ++this.fields > MAX_FIELDS_OF_ERROR) return this.found;
          if (typeof key === 'string' && traitsOfKey(key)) this.readField(key, part);
          if (this.inError && typeof part === 'string') this.readText(part);
          this.enqueue(part);
        }
      } catch {
        // What cannot be read here cannot be shown either.
      }
    }
    return this.found;
  }

  private enqueue(value: unknown): void {
    // `NOT_OWNED` has every flag set.
    if (typeof value !== 'object' || value === null || !(traitsOf(value) & HEADER)) return;
    if (this.seen.has(value)) return;
    this.seen.add(value);
    this.queue.push(value);
  }

  private readField(key: string, value: unknown): void {
    if (HEADER_LISTS.has(key.toLowerCase())) this.readHeaders(value, 2);
    else if (key !== BASIC_AUTH) this.add(key, value, false);
    else if (isRecord(value) && 'username' in value && typeof value.password === 'string') {
      if (value.password !== '' && value.password !== MASKED) {
        this.found.push({ name: 'password', value: value.password });
      }
    }
  }

  /** Takes a record, `Map` or `Headers`; lines; `{ name, value }`; and names and values in turn. */
  private readHeaders(headers: unknown, levels: number): void {
    if (typeof headers === 'string') {
      for (const [, name, value] of headers.matchAll(/^([\w-]+): *(.*)/gm))
        this.add(name, value, true);
    }
    if (typeof headers !== 'object' || headers === null || isBytes(headers) || levels === 0) return;
    const { name, key, value } = headers as DataRecord;
    this.add(name ?? key, value, true);
    const isFetch = tagOf(headers) === 'Headers';
    for (const [at, part] of isFetch ? (headers as Map<string, unknown>) : partsOf(headers)) {
      this.add(
        Array.isArray(headers) && (at as number) % 2 ? headers[(at as number) - 1] : at,
        part,
        true,
      );
      this.readHeaders(part, levels - 1);
    }
  }

  private readText(text: string): void {
    if (!text.includes(':')) return;
    for (const [, name, value] of text.matchAll(QUOTED_HEADER)) this.add(name, value, false);
  }

  private add(name: unknown, given: unknown, amongHeaders: boolean): void {
    if (typeof name !== 'string' || !traitsOfKey(name)) return;
    for (const each of Array.isArray(given) ? (given as unknown[]) : [given]) {
      if (typeof each !== 'string' && typeof each !== 'number') continue;
      const value = String(each);
      if (isCredential(name, value, amongHeaders)) this.found.push({ name, value });
    }
  }
}

/** Of a request or response of Node's. Their other fields lead to sockets and other requests. */
const STREAM_KEYS = ['_header', 'rawHeaders', 'req', '_options', '_currentRequest'];

/** Own fields, without calling the user's getters. Reading `stack` would make V8 format it. */
function* printedPartsOf(value: object): Generator<[string | number, unknown]> {
  const tag = tagOf(value);
  if (tag === 'Array') return yield* (value as unknown[]).entries();
  if (tag === 'Map' || tag === 'Set') return yield* partsOf(value);
  if (tag === 'Request' || tag === 'Response') yield ['headers', (value as DataRecord).headers];
  const isStream = 'pipe' in value && !isRecord(value);
  for (const key of isStream ? STREAM_KEYS : Object.getOwnPropertyNames(value)) {
    if (key !== 'stack') yield [key, Object.getOwnPropertyDescriptor(value, key)?.value];
  }
}
