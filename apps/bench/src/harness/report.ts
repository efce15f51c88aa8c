import type { ReportRow } from './case.js';
import type { Summary } from './statistics.js';

const HEADINGS = ['case', 'bareflow', 'against', 'ratio'];
const digits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

function showSummary({ median, lowest, highest }: Summary, unit: string): string {
  const spread = lowest === highest ? '' : ` (${digits.format(lowest)}–${digits.format(highest)})`;
  return `${digits.format(median)}${unit}${spread}`;
}

function cellsOf({ title, unit, ours, against, ratio }: ReportRow): string[] {
  return [
    title,
    showSummary(ours, ` ${unit}`),
    against ? `${against.name}: ${showSummary(against, '')}` : '',
    ratio ? showSummary(ratio, '×') : '',
  ];
}

export function toMarkdown(rows: readonly ReportRow[]): string {
  const body = rows.map(cellsOf);
  const widths = HEADINGS.map((heading, column) =>
    Math.max(heading.length, ...body.map((cells) => cells[column]!.length)),
  );
  return [HEADINGS, widths.map((width) => '-'.repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`)
    .join('\n');
}
