import { isRecord, type DefinitionPath } from '../../../core/src/internal.js';

export interface Part<Value = unknown> {
  readonly value: Value;
  readonly at: DefinitionPath;
}

/**
 * Searches a written value, which is at `at`, and all that is inside it. `matches` must not keep
 * its path: every value of every flow passes here, so only a match gets a copy of its own.
 */
export function findParts(
  root: unknown,
  at: DefinitionPath,
  matches: (value: unknown, at: DefinitionPath) => boolean,
): Part[] {
  const found: Part[] = [];
  const path = [...at];
  function visitChild(key: string | number, child: unknown): void {
    path.push(key);
    visit(child);
    path.pop();
  }
  function visit(value: unknown): void {
    if (matches(value, path)) found.push({ value, at: [...path] });
    if (Array.isArray(value)) value.forEach((item, index) => visitChild(index, item));
    else if (isRecord(value)) for (const key of Object.keys(value)) visitChild(key, value[key]);
  }
  visit(root);
  return found;
}

export const findTexts = (root: unknown, at: DefinitionPath) =>
  findParts(root, at, (value) => typeof value === 'string') as Part<string>[];
