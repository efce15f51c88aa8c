import type { SourceProblem } from './source-text.js';

/** Mistakes at the start of unquoted text, which YAML misreads or rejects with an unclear error. */
const COMMON_MISTAKES = [
  {
    pattern: /^(?:-|[\w.-]+:)?(?=\u00A0)/,
    message: 'A no-break space (U+00A0) stands where YAML needs an ordinary one',
    suggestion: 'Type the space again. Text copied from a web page often has these.',
  },
  {
    pattern: /^(?=```)/,
    message: 'The file holds a Markdown code fence',
    suggestion: 'Remove the lines that start with ```.',
  },
  {
    pattern: /^(?=\/\/\s|\/\*\s)/,
    message: 'Neither YAML nor JSON has comments that start with a slash',
    suggestion: 'Start a comment with #.',
  },
];

/** `lexeme` is unquoted text at `offset` that does not follow a key on its line. */
export function findCommonMistake(lexeme: string, offset: number): SourceProblem | undefined {
  for (const { pattern, message, suggestion } of COMMON_MISTAKES) {
    const match = pattern.exec(lexeme);
    if (match) return { code: 'syntax', message, suggestion, offset: offset + match[0].length };
  }
  return undefined;
}
