import type { Row } from './case.js';
import type { Summary, Target } from './statistics.js';

const HEADINGS = ['case', 'bareflow', 'against', 'ratio', 'target', 'verdict'];
const digits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

function showSummary({ median, lowest, highest }: Summary, unit: string): string {
  const spread = lowest === highest ? '' : ` (${digits.format(lowest)}–${digits.format(highest)})`;
  return `${digits.format(median)}${unit}${spread}`;
}

function showTarget({ atLeast, atMost }: Target, unit: string): string {
  const bound = (sign: string, value?: number) =>
    value === undefined ? [] : `${sign} ${digits.format(value)}${unit}`;
  return [bound('≥', atLeast), bound('≤', atMost)].flat().join(', ');
}

function cellsOf({ title, unit, ours, against, ratio, target, met }: Row): string[] {
  return [
    title,
    showSummary(ours, ` ${unit}`),
    against ? `${against.name}: ${showSummary(against, '')}` : '',
    ratio ? showSummary(ratio, '×') : '',
    target ? showTarget(target, ratio ? '×' : ` ${unit}`) : '',
    met === undefined ? '' : met ? 'met' : 'NOT MET',
  ];
}

export function toMarkdown(rows: readonly Row[]): string {
  const body = rows.map(cellsOf);
  const widths = HEADINGS.map((heading, column) =>
    Math.max(heading.length, ...body.map((cells) => cells[column]!.length)),
  );
  return [HEADINGS, widths.map((width) => '-'.repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`)
    .join('\n');
}
