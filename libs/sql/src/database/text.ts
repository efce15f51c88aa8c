import type { Row } from './connection.js';

// A text column cannot hold NUL or a lone surrogate. Each is stored as U+001A and four hex digits,
// and so is U+001A itself. JSON text escapes all three itself, so it is stored as it is.
const ESCAPE = '\x1a';
// oxlint-disable no-control-regex
const UNSTORABLE = /[\0\x1a\p{Surrogate}]/gu;
const ESCAPED = /\x1a([0-9a-f]{4})/g;
const UNSTORABLE_IN_JSON = /\\u(?:0000|001a|d[89a-f])/;

const escapeUnit = (unit: string) => ESCAPE + unit.charCodeAt(0).toString(16).padStart(4, '0');

export const escapeText = (value: unknown): unknown =>
  typeof value === 'string' ? value.replace(UNSTORABLE, escapeUnit) : value;

export function toJson(row: object): string {
  const json = JSON.stringify(row);
  if (!UNSTORABLE_IN_JSON.test(json)) return json;
  return JSON.stringify(row, (_, value) => escapeText(value));
}

export function unescapeRow(row: Row): Row {
  for (const column in row) {
    const value = row[column];
    if (typeof value !== 'string' || !value.includes(ESCAPE)) continue;
    row[column] = value.replace(ESCAPED, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  }
  return row;
}
