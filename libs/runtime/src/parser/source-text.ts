import { FlowDefinitionException, type Diagnostic } from '../../../core/src/index.js';

/** A mistake at an offset of a text, or in the text as a whole. */
export interface Finding {
  readonly code: string;
  readonly message: string;
  readonly suggestion?: string;
  readonly offset?: number;
}

/** Minified JSON is one line, which must not be repeated whole for every problem. */
const LONGEST_LINE_SHOWN = 200;

/** A flow's text, with `\n` for every line end. */
export class SourceText {
  #lineStarts: number[] | undefined;

  constructor(
    readonly file: string | undefined,
    readonly text: string,
  ) {}

  diagnose(finding: Finding, severity: Diagnostic['severity'] = 'error'): Diagnostic {
    const { code, message, suggestion, offset } = finding;
    return {
      severity,
      code,
      message,
      ...(suggestion !== undefined && { suggestion }),
      ...(this.file !== undefined && { file: this.file }),
      ...(offset !== undefined && this.#position(offset)),
    };
  }

  refusal(findings: readonly Finding[]): FlowDefinitionException {
    return new FlowDefinitionException(findings.map((finding) => this.diagnose(finding)));
  }

  /** The line that holds `offset`, cut short when it is very long. */
  lineAt(offset: number): { line: number; start: number; text: string } {
    const starts = (this.#lineStarts ??= [
      0,
      ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1),
    ]);
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (starts[middle]! <= offset) low = middle;
      else high = middle - 1;
    }
    const start = starts[low]!;
    const end = Math.min((starts[low + 1] ?? Infinity) - 1, start + LONGEST_LINE_SHOWN);
    return { line: low + 1, start, text: this.text.slice(start, end) };
  }

  #position(offset: number): Pick<Diagnostic, 'line' | 'column' | 'sourceLine'> {
    const { line, start, text } = this.lineAt(offset);
    // One space for each control character keeps the caret in place and the terminal safe.
    return { line, column: offset - start + 1, sourceLine: text.replaceAll(/\p{Cc}/gu, ' ') };
  }
}
