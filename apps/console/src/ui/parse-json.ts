/** What the server sends in place of a secret. */
export const MASKED = '[masked]';

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function parseJson(what: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${what} is not valid JSON: ${(cause as Error).message}`, { cause });
  }
}

export function parseObject(what: string, text: string): Record<string, unknown> {
  const value = parseJson(what, text);
  if (isRecord(value)) return value;
  throw new Error(`${what} must be a JSON object, such as {"name": "value"}.`);
}
