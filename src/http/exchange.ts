// Handlers take the request and the response whole, so that the app's pipes have nothing to change.
import type {
  IncomingHttpHeaders,
  IncomingMessage,
  OutgoingHttpHeaders,
  ServerResponse,
} from 'node:http';
import { describeValue, suggestName } from '../../libs/core/src/internal.js';
import { requestKey } from '../requests.js';
import { invalidRequest } from './problem.js';

/** What the requests of Express and Fastify have in common. */
export interface HttpRequest {
  readonly method: string;
  readonly url: string;
  readonly originalUrl?: string;
  readonly headers: IncomingHttpHeaders;
  readonly params: Readonly<Record<string, string>>;
  body?: unknown;
}

/** What their responses have in common, and what only Fastify's has. */
export interface HttpResponse {
  status(code: number): unknown;
  header(name: string, value: string): unknown;
  send(body: string): unknown;
  getHeaders(): OutgoingHttpHeaders;
  readonly raw?: ServerResponse;
  hijack?(): unknown;
}

export const rawRequest = (request: HttpRequest) => requestKey(request) as IncomingMessage;
export const rawResponse = (response: HttpResponse) =>
  response.raw ?? (response as unknown as ServerResponse);

export const SAFETY_HEADERS = {
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
};

export function send(
  response: HttpResponse,
  status: number,
  headers: Readonly<Record<string, string>>,
  text: string,
): void {
  // An interceptor, such as one for timeouts, may have answered already.
  if (rawResponse(response).headersSent) return;
  response.status(status);
  for (const [name, value] of Object.entries({ ...SAFETY_HEADERS, ...headers })) {
    response.header(name, value);
  }
  response.send(text);
}

export function sendJson(response: HttpResponse, status: number, body: object, headers = {}): void {
  const type = { 'content-type': 'application/json; charset=utf-8' };
  send(response, status, { ...type, ...headers }, JSON.stringify(body));
}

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
  // Others are let through, since a guard may read them, unless they look like a slip.
  for (const name of given.keys()) {
    if (names.includes(name as Name) || !names.some((own) => isSlipFor(name, own))) continue;
    throw invalidRequest(
      name,
      `There is no parameter ${describeValue(name)}. ${suggestName(name, names)}`,
    );
  }
  return query;
}

const isSlipFor = (name: string, own: string): boolean =>
  [own, `${own}s`, `${own}[]`, `${own}name`].includes(name.toLowerCase());

export function wholeNumber(name: string, text: string | undefined, least: number, most?: number) {
  if (text === undefined) return undefined;
  const value = /^\d{1,15}$/.test(text) ? Number(text) : NaN;
  if (value >= least && value <= (most ?? Infinity)) return value;
  const range = most === undefined ? `${least} or more` : `from ${least} to ${most}`;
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
