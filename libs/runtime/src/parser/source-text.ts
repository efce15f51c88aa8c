import { MASKED } from '../../../core/src/internal.js';
import { FlowDefinitionException, type Diagnostic } from '../../../core/src/index.js';
import { credentialStart, maskCredentials } from './credentials.js';

/** A mistake at an offset of a text, or in the text as a whole. */
export interface SourceProblem {
  readonly code: string;
  readonly message: string;
  readonly suggestion?: string;
  readonly offset?: number;
}

const MAX_PROBLEMS = 100;
/** Minified JSON is one line, which must not be repeated whole for every problem. */
const MAX_SHOWN_LINE_LENGTH = 200;
/** Where a message repeats a value from the file. */
const QUOTED_VALUE = /(?<=the text )".*|(?<=The integer |The number |it reads as )[-+\w.]+/g;

/** A flow's text, with `\n` for every line end. */
export class SourceText {
  #lineStarts: number[] | undefined;

  constructor(
    readonly file: string | undefined,
    readonly text: string,
  ) {}

  diagnose(problem: SourceProblem, severity: Diagnostic['severity'] = 'error'): Diagnostic {
    const { code, message, suggestion, offset } = problem;
    const position = offset === undefined ? undefined : this.#position(offset);
    // A message quotes only the start of a long value, which may not match a credential's
    // pattern. So the quote is masked whenever the source line is masked at that column.
    const isInMaskedPart =
      position?.sourceLine.endsWith(MASKED) &&
      position.column > position.sourceLine.length - MASKED.length;
    const shownMessage = isInMaskedPart ? message.replace(QUOTED_VALUE, MASKED) : message;
    return {
      severity,
      code,
      message: maskCredentials(shownMessage),
      ...(suggestion !== undefined && { suggestion: maskCredentials(suggestion) }),
      ...(this.file !== undefined && { file: this.file }),
      ...position,
    };
  }

  /** The exception that reports these problems, up to `MAX_PROBLEMS` of them. */
  toException(problems: readonly SourceProblem[]): FlowDefinitionException {
    const listed = problems.slice(0, MAX_PROBLEMS);
    const next = problems[MAX_PROBLEMS];
    const message = `${problems.length - MAX_PROBLEMS} more problems, from here on, are not listed`;
    if (next) listed.push({ code: 'limit', message, offset: next.offset });
    return new FlowDefinitionException(listed.map((problem) => this.diagnose(problem)));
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
    const end = Math.min((starts[low + 1] ?? Infinity) - 1, start + MAX_SHOWN_LINE_LENGTH);
    return { line: low + 1, start, text: this.text.slice(start, end) };
  }

  #position(offset: number): { line: number; column: number; sourceLine: string } {
    const { line, start, text } = this.lineAt(offset);
    // A credential may start in the part that is shown and end after it.
    const [longer = ''] = this.text.slice(start, start + 3 * MAX_SHOWN_LINE_LENGTH).split('\n', 1);
    const cut = credentialStart(longer);
    const shown = cut >= 0 && cut < text.length ? text.slice(0, cut) + MASKED : text;
    // One space for each control character keeps the caret in place and the terminal safe.
    return { line, column: offset - start + 1, sourceLine: shown.replaceAll(/\p{Cc}/gu, ' ') };
  }
}
