import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { DataRecord } from '../../../core/src/index.js';
import { isRecord } from '../../../core/src/internal.js';
import { declaredKeys, followRef } from '../../../runtime/src/schema/declared-keys.js';

/** What is known about the top-level keys of a record. */
export interface Shape {
  readonly names: ReadonlySet<string>;
  readonly required: ReadonlySet<string>;
  /** Whether a key is provided for, by name or by a rule. */
  allows(key: string): boolean;
  /** Other keys are refused or never there, rather than merely unheard of. */
  readonly closed: boolean;
}

export function exactShape(keys: readonly string[]): Shape {
  const names = new Set(keys);
  return { names, required: names, allows: (key) => names.has(key), closed: true };
}

export function shapeOfJsonSchema(schema: DataRecord): Shape {
  const { names, patterns, rulesOnOthers } = declaredKeys(schema);
  const target = followRef(schema, schema.$ref);
  const { required, additionalProperties } = isRecord(target) ? { ...target, ...schema } : schema;
  return {
    names,
    required: new Set(Array.isArray(required) ? required.map(String) : []),
    allows: (key) => rulesOnOthers || names.has(key) || patterns.some((each) => each.test(key)),
    closed: additionalProperties === false,
  };
}

/** `undefined` when the schema's library cannot give JSON Schema for it. */
export function jsonSchemaOf(schema: StandardSchemaV1, side: 'input' | 'output') {
  try {
    const { jsonSchema } = schema['~standard'] as Partial<StandardJSONSchemaV1.Props>;
    // Without this option, one Date field would make zod refuse the whole schema.
    const libraryOptions = { unrepresentable: 'any' };
    return jsonSchema?.[side]({ target: 'draft-2020-12', libraryOptions });
  } catch {
    return undefined;
  }
}

/** zod lists a field with `.catch()` as required, though it fills one that is missing. */
function withDefaultsOptional(schema: DataRecord): DataRecord {
  const { required, properties } = schema;
  if (!Array.isArray(required) || !isRecord(properties)) return schema;
  const hasDefault = (field: unknown) => isRecord(field) && 'default' in field;
  return { ...schema, required: required.filter((name: string) => !hasDefault(properties[name])) };
}

const shapes = {
  input: new WeakMap<object, Shape | null>(),
  output: new WeakMap<object, Shape | null>(),
};

export function shapeOfContract(
  schema: StandardSchemaV1 | undefined,
  side: 'input' | 'output',
): Shape | undefined {
  if (!schema) return undefined;
  if (!shapes[side].has(schema)) {
    const json = jsonSchemaOf(schema, side);
    const shape = json && shapeOfJsonSchema(side === 'input' ? withDefaultsOptional(json) : json);
    shapes[side].set(schema, shape && (shape.names.size > 0 || shape.closed) ? shape : null);
  }
  return shapes[side].get(schema) ?? undefined;
}
