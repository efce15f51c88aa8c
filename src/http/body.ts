import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { describeValue, isRecord } from '../../libs/core/src/internal.js';
import { rawRequest, type HttpRequest } from './exchange.js';
import { Refusal } from './problem.js';

interface Body {
  readonly value?: object;
  readonly bytes?: Buffer;
  readonly refusal?: Refusal;
  /** Its rest has not been read. */
  readonly abandoned?: true;
}

/** Read and dropped beyond the limit, because a client may not hear an answer while it is sending. */
const MAX_DROPPED_BYTES = 8 * 1024 * 1024;

const JSON_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;
const OTHER_CHARSET = /;\s*charset\s*=\s*(?!\s|"?utf-?8\b)/i;

const bodies = new WeakMap<object, Body>();

const refused = (status: number, code: string, message: string): Body => ({
  refusal: new Refusal(status, code, message),
});
const tooLarge = (most: number) =>
  refused(413, 'BODY_TOO_LARGE', `The body is larger than ${most} bytes (option maxBodyBytes)`);

function checkType(headers: IncomingHttpHeaders): Body | undefined {
  const { 'content-type': type = '', 'content-encoding': encoding = 'identity' } = headers;
  const unsupported = (text: string) => refused(415, 'UNSUPPORTED_MEDIA_TYPE', text);
  if (!JSON_TYPE.test(type) || OTHER_CHARSET.test(type)) {
    return unsupported(
      `Content-Type must be application/json, in UTF-8, but is ${describeValue(type)}`,
    );
  }
  if (encoding.toLowerCase() === 'identity') return undefined;
  return unsupported(
    `The body must not be compressed, but Content-Encoding is ${describeValue(encoding)}`,
  );
}

function checkValue(value: unknown): Body {
  if (isRecord(value)) return { value };
  const found = value === null ? 'null' : Array.isArray(value) ? 'a list' : `a ${typeof value}`;
  return refused(400, 'INVALID_INPUT', `The body must be a JSON object, but is ${found}`);
}

async function parse(headers: IncomingHttpHeaders, stream: Readable, most: number): Promise<Body> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
      const bytes = Buffer.from(chunk as Buffer);
      size += bytes.length;
      if (size <= most) chunks.push(bytes);
      else if (size > most + MAX_DROPPED_BYTES) return { ...tooLarge(most), abandoned: true };
    }
    if (size === 0) return {};
    const refusal = checkType(headers) ?? (size > most ? tooLarge(most) : undefined);
    if (refusal) return refusal;
    const bytes = Buffer.concat(chunks);
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    return { ...checkValue(JSON.parse(text)), bytes };
  } catch {
    // The parser's message quotes the text, which may hold a secret.
    return refused(400, 'MALFORMED_BODY', 'The body is not complete and valid JSON in UTF-8');
  }
}

/**
 * Takes a body ahead of the app's parsers, and says whether it has read all of it. A fault is kept
 * until the guards have had their say.
 */
export async function takeBody(
  request: HttpRequest,
  stream: Readable,
  most: number,
): Promise<boolean> {
  const body = await parse(request.headers, stream, most);
  bodies.set(rawRequest(request), body);
  // For guards, which may check a signature.
  Object.assign(request, { body: body.value, rawBody: body.bytes });
  return !body.abandoned;
}

/** `undefined` for a request without a body. */
export async function bodyOf(request: HttpRequest, most: number): Promise<object | undefined> {
  const raw = rawRequest(request);
  let body = bodies.get(raw);
  if (!body && !raw.readableEnded) body = await parse(request.headers, raw, most);
  // The routes were mounted where the module did not expect them, and the app's parser came first.
  if (!body && request.body !== undefined) {
    const isLarge = Buffer.byteLength(JSON.stringify(request.body)) > most;
    body = checkType(request.headers) ?? (isLarge ? tooLarge(most) : checkValue(request.body));
  }
  if (body?.refusal) throw body.refusal;
  return body?.value;
}
