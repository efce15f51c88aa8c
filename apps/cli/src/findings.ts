import type { Diagnostic } from '../../../libs/core/src/index.js';
import { plural, formatFinding } from './terminal.js';

export const countOf = (diagnostics: readonly Diagnostic[], severity: Diagnostic['severity']) =>
  diagnostics.filter((each) => each.severity === severity).length;

export function formatFindings(diagnostics: readonly Diagnostic[], heading = ''): string {
  const counts = (['error', 'warning'] as const).map((severity) =>
    plural(countOf(diagnostics, severity), severity),
  );
  return [...diagnostics.map(formatFinding), heading + counts.join(', ')].join('\n\n');
}
