import { tagOf } from './data.js';

// The zone is required: without it, two machines would read the same text differently.
const ISO_TIME = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;
const LAST_INSTANT = 8.64e15;

/** Epoch milliseconds of a `Date`, a number or ISO 8601 text; `undefined` for anything else. */
export function readInstant(value: unknown): number | undefined {
  let time = Number.NaN;
  if (typeof value === 'number') time = value;
  else if (typeof value === 'string') time = parse(value);
  else if (value && typeof value === 'object' && tagOf(value) === 'Date') time = Number(value);
  return Math.abs(time) <= LAST_INSTANT ? time : undefined;
}

function parse(text: string): number {
  const day = ISO_TIME.exec(text)?.[1];
  // `Date` rolls 30 February over into March.
  const exists = day !== undefined && new Date(day).toJSON()?.startsWith(day);
  return exists ? Date.parse(text) : Number.NaN;
}
