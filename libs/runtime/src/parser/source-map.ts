import type { Diagnostic, FlowDefinition } from '../../../core/src/index.js';
import type { Problem } from '../../../core/src/internal.js';
import type { SourceAdvice } from './number-spelling.js';
import type { Locator } from './offsets.js';
import { SourceText } from './source-text.js';

const sourceMaps = new WeakMap<
  object,
  { source: SourceText; locate?: Locator; advice?: readonly SourceAdvice[] }
>();

/** Records where a definition was written. It is kept apart, so the definition stays plain data. */
export function rememberSource(
  definition: FlowDefinition,
  source: SourceText,
  locate?: Locator,
  advice?: readonly SourceAdvice[],
): void {
  sourceMaps.set(definition, { source, locate, advice });
}

/** How a diagnostic names a flow that has no file. The definition may not be a valid one. */
function labelOf(definition: FlowDefinition): string {
  const { name } = definition;
  return typeof name === 'string' ? `flow ${JSON.stringify(name)}` : 'a flow without a name';
}

/** The `file` of a definition's diagnostics. */
export const fileOf = (definition: FlowDefinition): string =>
  sourceMaps.get(definition)?.source.file ?? labelOf(definition);

/** The text that a definition was parsed from. */
export function sourceOf(definition: FlowDefinition): { file: string; text: string } | undefined {
  const source = sourceMaps.get(definition)?.source;
  return source && { file: fileOf(definition), text: source.text };
}

/** What the parser noticed in a definition's text without refusing it. */
export function sourceAdvice(definition: FlowDefinition): Diagnostic[] {
  const { source, advice = [] } = sourceMaps.get(definition) ?? {};
  const file = fileOf(definition);
  return advice.map((each) => ({ ...source!.diagnose(each, each.severity), file }));
}

/** Gives a problem its file, and its line and column when the definition came from text. */
export function diagnose(
  definition: FlowDefinition,
  problem: Problem,
  severity: Diagnostic['severity'] = 'error',
): Diagnostic {
  const { source = new SourceText(undefined, ''), locate } = sourceMaps.get(definition) ?? {};
  const diagnostic = source.diagnose({ ...problem, offset: locate?.(problem) }, severity);
  return { ...diagnostic, file: fileOf(definition) };
}
