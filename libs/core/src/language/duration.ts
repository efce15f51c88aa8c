const UNIT_MILLIS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Each unit at most once, from the largest down. */
export const DURATION_PATTERN = new RegExp(
  `^(?=\\d)${Object.keys(UNIT_MILLIS)
    .map((unit) => `(?:(\\d+(?:\\.\\d+)?)${unit})?`)
    .join('')}$`,
);

export const describeDuration = (minMillis: number): string =>
  `a duration such as 500ms, 30s, 1h30m or 14d${minMillis > 0 ? `, at least ${minMillis}ms` : ''}`;

/** The whole milliseconds of text such as `1h30m`, or `undefined` for any other value. */
export function readDuration(value: unknown, minMillis = 0): number | undefined {
  const amounts = typeof value === 'string' ? DURATION_PATTERN.exec(value) : null;
  if (!amounts) return undefined;
  const parts = Object.values(UNIT_MILLIS).map((unit, index) => unit * +(amounts[index + 1] ?? 0));
  const millis = Math.round(parts.reduce((sum, part) => sum + part));
  return millis >= minMillis && millis <= Number.MAX_SAFE_INTEGER ? millis : undefined;
}
