import type { DataRecord } from '../../../core/src/index.js';
import { isRecord } from '../../../core/src/internal.js';
import { toRegExp } from './json-schema.js';
import { Subschemas } from './subschemas.js';

/** The top-level keys that a JSON Schema declares. */
export interface DeclaredKeys {
  readonly names: ReadonlySet<string>;
  readonly patterns: readonly RegExp[];
  /** `additionalProperties` or `unevaluatedProperties` lets other keys in. */
  readonly allowsOthers: boolean;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const keysOf = (value: unknown): string[] => (isRecord(value) ? Object.keys(value) : []);

/** The schema that the `$ref` or `$dynamicRef` of `part` leads to, if that is inside `root`. */
export function followRef(root: DataRecord, part: DataRecord): unknown {
  if (part.$ref !== undefined) return Subschemas.of(root).resolve(part, part.$ref)?.schema;
  if (part.$dynamicRef !== undefined) return Subschemas.of(root).resolveDynamic(part)?.schema;
  return undefined;
}

export function declaredKeys(root: DataRecord): DeclaredKeys {
  const names = new Set<string>();
  const patterns: RegExp[] = [];
  let allowsOthers = false;
  // A Set's loop also visits what is added during it, and visits nothing twice.
  const parts = new Set<unknown>([root]);
  for (const part of parts) {
    if (!isRecord(part)) continue;
    for (const name of [...keysOf(part.properties), ...listOf(part.required)]) {
      names.add(String(name));
    }
    patterns.push(...keysOf(part.patternProperties).map(toRegExp));
    const others = [part.additionalProperties, part.unevaluatedProperties];
    allowsOthers ||= others.some((rule) => rule !== undefined && rule !== false);

    const { allOf, anyOf, oneOf, dependentSchemas } = part;
    const dependent = isRecord(dependentSchemas) ? Object.values(dependentSchemas) : [];
    const nested = [...[allOf, anyOf, oneOf].flatMap(listOf), ...dependent, part.then, part.else];
    for (const each of [...nested, followRef(root, part)]) parts.add(each);
  }
  return { names, patterns, allowsOthers };
}
