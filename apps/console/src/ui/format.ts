const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export function formatDuration(millis: number): string {
  if (millis < 1) return '<1 ms';
  if (millis < 1000) return `${Math.round(millis)} ms`;
  if (millis < 60_000) return `${Math.floor(millis / 100) / 10} s`;
  const index = UNITS.findIndex(([, size]) => millis >= size);
  const [[unit, size], [smallUnit, smallSize]] = [UNITS[index]!, UNITS[index + 1]!];
  const rest = Math.floor((millis % size) / smallSize);
  return `${Math.floor(millis / size)} ${unit}${rest ? ` ${rest} ${smallUnit}` : ''}`;
}

export const count = (amount: number, noun: string) =>
  `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;

/** A rare failure must not round to none. */
export function formatShare(part: number, whole: number): string {
  const percent = whole === 0 ? 0 : (100 * part) / whole;
  return percent > 0 && percent < 0.1 ? '<0.1%' : `${Number(percent.toFixed(1))}%`;
}
