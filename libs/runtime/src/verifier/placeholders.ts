import { DefaultStepEvaluator, type Reference } from '../../../core/src/index.js';
import { isRecord, messageOf, type DefinitionPath } from '../../../core/src/internal.js';
import type { Checking } from './findings.js';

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
