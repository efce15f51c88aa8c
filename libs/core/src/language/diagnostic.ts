import { brand, hasBrand } from '../errors.js';

/** One finding about a flow. `line` and `column` count from 1; a flow written in code has none. */
export interface Diagnostic {
  /** `info` is only a note: it never stops a boot, even a strict one. */
  readonly severity: 'error' | 'warning' | 'info';
  readonly code: string;
  readonly message: string;
  readonly suggestion?: string;
  readonly file?: string;
  readonly line?: number;
  readonly column?: number;
  readonly sourceLine?: string;
}

export function formatDiagnostic(diagnostic: Diagnostic): string {
  const { severity, code, message, suggestion, file, line, column, sourceLine } = diagnostic;
  const location = [file, line, column].filter((part) => part !== undefined).join(':');
  const lines = [`${location && `${location}: `}${severity} ${code}: ${message}`];
  if (sourceLine !== undefined) {
    lines.push(`    ${sourceLine}`);
    if (column !== undefined && column <= sourceLine.length + 1) {
      lines.push(`    ${' '.repeat(column - 1)}^`);
    }
  }
  if (suggestion !== undefined) lines.push(`    ${suggestion}`);
  return lines.join('\n');
}

/** A flow cannot be loaded or run as written. Lists every problem that was found. */
export class FlowDefinitionException extends Error {
  readonly diagnostics: readonly Diagnostic[];

  constructor(diagnostics: readonly Diagnostic[]) {
    const heading = diagnostics.length > 1 ? `${diagnostics.length} problems were found:\n` : '';
    super(heading + diagnostics.map(formatDiagnostic).join('\n'));
    this.diagnostics = Object.freeze([...diagnostics]);
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return hasBrand(this, value);
  }
}
brand(FlowDefinitionException, 'FlowDefinitionException');

/** The exception for a flow that has no file and lines to point to. */
export function definitionError(
  flowName: unknown,
  ...problems: readonly Pick<Diagnostic, 'code' | 'message' | 'suggestion'>[]
): FlowDefinitionException {
  const file = typeof flowName === 'string' ? `flow ${JSON.stringify(flowName)}` : 'flow';
  return new FlowDefinitionException(
    problems.map(({ code, message, suggestion }) => {
      return { severity: 'error', code, message, file, ...(suggestion && { suggestion }) };
    }),
  );
}
