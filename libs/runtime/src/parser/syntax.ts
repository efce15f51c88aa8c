import { Composer, CST, isScalar, Lexer, Parser } from 'yaml';
import type { Document, ParsedNode, YAMLError } from 'yaml';
import type { Limits } from '../../../core/src/index.js';
import { DATA_LEVELS_PER_BLOCK, limitMessage } from '../../../core/src/internal.js';
import { findCommonMistake } from './common-mistakes.js';
import type { SourceProblem, SourceText } from './source-text.js';

// The library's own duplicate check and alias lookup are quadratic, so `to-data.ts` does both.
const OPTIONS = {
  schema: 'core',
  resolveKnownTags: false,
  merge: false,
  uniqueKeys: false,
  stringKeys: true,
  intAsBigInt: true,
} as const;

/** One syntax error tends to cause many more, so a long list is of no use. */
const MAX_SYNTAX_ERRORS = 20;

function tokenize(source: SourceText, limits: Limits): CST.Token[] {
  // The limit is for the user's values, so the levels that blocks take up are added to it.
  const maxDepth = limits.maxValueDepth + DATA_LEVELS_PER_BLOCK * (limits.maxNesting + 2);
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  const unquotedPlaceholders: SourceProblem[] = [];
  let isUnquotedText = false;
  let previous = '';
  for (const lexeme of new Lexer().lex(source.text)) {
    const { offset } = parser;
    const mistake =
      isUnquotedText && previous !== ':' ? findCommonMistake(lexeme, offset) : undefined;
    if (mistake) throw source.toException([mistake]);
    // The lexer emits this marker before each unquoted text.
    isUnquotedText = lexeme === CST.SCALAR;
    if (!isUnquotedText && lexeme[0] !== ' ') previous = lexeme;
    // Outside braces and brackets, `${x}` is a single lexeme.
    if (lexeme === '{' && source.text[offset - 1] === '$') {
      unquotedPlaceholders.push({
        code: 'unquoted-placeholder',
        message: 'A placeholder inside { } or [ ] needs quotes, or YAML reads its braces as a map',
        suggestion: 'Put the whole value in quotes, as in { id: "${orderId}" }.',
        offset: offset - 1,
      });
    }
    for (const token of parser.next(lexeme)) tokens.push(token);
    if (parser.stack.length > maxDepth) {
      const message = limitMessage('Values are nested too deeply', 'maxValueDepth', limits);
      throw source.toException([{ code: 'limit', message, offset }]);
    }
  }
  if (unquotedPlaceholders.length > 0) throw source.toException(unquotedPlaceholders);
  return [...tokens, ...parser.end()];
}

function toProblem({ code, message, pos: [offset] }: YAMLError, source: SourceText): SourceProblem {
  if (
    code === 'TAB_AS_INDENT' ||
    (code === 'BAD_INDENT' && /^ *\t/.test(source.lineAt(offset).text))
  ) {
    const message = 'The line is indented with a tab, which YAML does not allow';
    return { code: 'tab-indent', message, suggestion: 'Indent with spaces.', offset };
  }
  if (code === 'NON_STRING_KEY') {
    const suggestion = 'If the braces, brackets or * are part of a text, put it in quotes.';
    return { code: 'syntax', message: 'A key must be plain text', suggestion, offset };
  }
  const suggestion =
    code === 'TAG_RESOLVE_FAILED'
      ? 'A flow holds plain data and no tags. Put a text that starts with ! in quotes.'
      : undefined;
  const text = message.slice(0, 200).replaceAll(/\p{Cc}/gu, ' ');
  return { code: 'syntax', message: `The file is not valid YAML: ${text}`, suggestion, offset };
}

function checkSyntax({ errors, warnings }: Document.Parsed, source: SourceText): void {
  // The library only warns of an unknown tag, and then drops it.
  const yamlErrors = [...errors, ...warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')];
  if (yamlErrors.length === 0) return;
  const problems = yamlErrors.map((error) => toProblem(error, source));
  const tabs = problems.filter(({ code }) => code === 'tab-indent');
  const byLine = new Map<number, SourceProblem>();
  for (const problem of tabs.length > 0 ? tabs : problems) {
    const { line } = source.lineAt(problem.offset!);
    if (!byLine.has(line) && byLine.size < MAX_SYNTAX_ERRORS) byLine.set(line, problem);
  }
  throw source.toException([...byLine.values()]);
}

/** The file's one document. Empty ones, as a trailing `---` makes, do not count. */
export function parseYaml(source: SourceText, limits: Limits): ParsedNode {
  let root: ParsedNode | undefined;
  const tokens = tokenize(source, limits);
  for (const document of new Composer(OPTIONS).compose(tokens, true, source.text.length)) {
    checkSyntax(document, source);
    const { contents } = document;
    if (!contents || (isScalar(contents) && contents.source === '')) continue;
    if (root) {
      throw source.toException([
        {
          code: 'several-documents',
          message: 'The file holds several YAML documents, and a second one starts here',
          suggestion: 'Put each flow in a file of its own.',
          offset: document.range[0],
        },
      ]);
    }
    root = contents;
  }
  if (root) return root;
  const suggestion = 'A flow needs a name and at least one step.';
  throw source.toException([
    { code: 'empty-file', message: 'The file is empty', suggestion, offset: 0 },
  ]);
}
