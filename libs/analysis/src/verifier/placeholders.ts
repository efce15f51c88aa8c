import {
  DefaultStepEvaluator,
  PathStepEvaluator,
  type Reference,
} from '../../../core/src/index.js';
import { isRecord, messageOf, type DefinitionPath } from '../../../core/src/internal.js';
import { quote, type Checking } from './findings.js';

const LITERAL_TIMES = new Map([
  ['until', 'an ISO 8601 time with a zone'],
  ['millis', 'a number of milliseconds'],
]);

export const USE_PATH = 'Add "evaluator: path" to the flow.';
const PLACEHOLDER_INSIDE = /\$\{[^{}]*[^{}\s][^{}]*\}/;

/** Every string in a mapping's value, with its place. */
export function* textsIn(value: unknown, at: DefinitionPath): Generator<[string, DefinitionPath]> {
  if (typeof value === 'string') yield [value, at];
  else if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* textsIn(item, [...at, index]);
  } else if (isRecord(value)) {
    for (const [key, part] of Object.entries(value)) yield* textsIn(part, [...at, key]);
  }
}

export interface PlacedReference extends Reference {
  readonly at: DefinitionPath;
}

/** What a value reads, or `undefined` if it is malformed. Reports placeholders that do nothing. */
export function referencesIn(
  checking: Checking,
  value: unknown,
  at: DefinitionPath,
  side: 'input' | 'output',
): PlacedReference[] | undefined {
  const { evaluator } = checking;
  const read = (part: unknown, partAt: DefinitionPath) =>
    evaluator.references!(part, side).map((reference) => ({ ...reference, at: partAt }));
  let current = at;
  try {
    if (typeof value === 'string' || evaluator instanceof DefaultStepEvaluator) {
      const references = read(value, at);
      if (references.length === 0) reportInert(checking, value, at);
      return references;
    }
    // Each text on its own, so that a finding points at its line.
    const parts = [...textsIn(value, at)].flatMap(([text, textAt]) =>
      read(text, (current = textAt)),
    );
    const whole = read(value, (current = at));
    return whole.length === parts.length ? parts : whole;
  } catch (error) {
    const message = messageOf(error);
    checking.report({ severity: 'error', code: 'invalid-placeholder', message, at: current });
    return undefined;
  }
}

/** What a value reads, for a key that has no use for plain text. */
export function requirePlaceholder(
  checking: Checking,
  value: unknown,
  at: DefinitionPath,
): PlacedReference[] {
  const { evaluator } = checking;
  const key = String(at.at(-1));
  const isText = typeof value === 'string';
  // A switch can match text, so there it is odd but not wrong.
  const takesText = key === 'value';
  const quiet = isText && !takesText && evaluator instanceof DefaultStepEvaluator;
  const references = referencesIn(
    quiet ? { ...checking, report() {} } : checking,
    value,
    at,
    'input',
  );
  if (!references || !isText) return references ?? [];
  const isTemplate =
    evaluator instanceof PathStepEvaluator &&
    (references.length > 1 || !value.startsWith('${') || !value.endsWith('}'));
  const canBeFilled = takesText || key === 'until' || key === 'millis';
  if (references.length > 0 && (canBeFilled || !isTemplate)) return references;
  const time = LITERAL_TIMES.get(key);
  checking.report({
    severity: takesText ? 'warning' : 'error',
    code: 'not-a-placeholder',
    message: `${key} must be a placeholder${time ? `, or ${time}` : ''}, but is the text ${quote(value)}`,
    suggestion: /^(?!true$|false$)[\p{L}_][\p{L}\d_.-]*$/u.test(value)
      ? `Did you mean "\${${value}}"?`
      : 'There are no expressions: let a step work the value out, and name its output here.',
    at,
  });
  return references;
}

function reportInert(checking: Checking, value: unknown, at: DefinitionPath): void {
  if (!(checking.evaluator instanceof DefaultStepEvaluator)) return;
  const nested = typeof value !== 'string';
  for (const [text, textAt] of textsIn(value, at)) {
    if (!PLACEHOLDER_INSIDE.test(text.slice(0, 2000))) continue;
    checking.report({
      severity: 'warning',
      code: nested ? 'nested-placeholder' : 'embedded-placeholder',
      message: `The flat evaluator does not fill a placeholder inside ${nested ? 'a map or list' : 'longer text'}, so this passes as it is written`,
      suggestion: USE_PATH,
      at: textAt,
    });
  }
}
