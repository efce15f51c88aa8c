import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { DataRecord } from '../../../core/src/index.js';
import { isRecord } from '../../../core/src/internal.js';
import { declaredKeys, followRef } from '../../../runtime/src/internal.js';

/** What is known about the top-level keys of a record. */
export interface RecordShape {
  readonly names: ReadonlySet<string>;
  readonly required: ReadonlySet<string>;
  /** Whether the schema covers a key: by name, by pattern or by `additionalProperties`. */
  allows(key: string): boolean;
  /** Any other key is certain to be refused or absent. Otherwise it is only undeclared. */
  readonly closed: boolean;
}

export function exactShape(keys: readonly string[]): RecordShape {
  const names = new Set(keys);
  return { names, required: names, allows: (key) => names.has(key), closed: true };
}

export function shapeOfJsonSchema(schema: DataRecord): RecordShape {
  const { names, patterns, allowsOthers } = declaredKeys(schema);
  const target = followRef(schema, schema);
  const { required, additionalProperties } = isRecord(target) ? { ...target, ...schema } : schema;
  return {
    names,
    required: new Set(Array.isArray(required) ? required.map(String) : []),
    allows: (key) => allowsOthers || names.has(key) || patterns.some((each) => each.test(key)),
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

/** Many steps call the same operation, and converting its schema is slow. */
const shapes = {
  input: new WeakMap<object, RecordShape | null>(),
  output: new WeakMap<object, RecordShape | null>(),
};

/** `undefined` when the contract says nothing about keys. */
export function shapeOfContract(
  schema: StandardSchemaV1 | undefined,
  side: 'input' | 'output',
): RecordShape | undefined {
  if (!schema) return undefined;
  if (!shapes[side].has(schema)) {
    const json = jsonSchemaOf(schema, side);
    const shape = json && shapeOfJsonSchema(side === 'input' ? withDefaultsOptional(json) : json);
    shapes[side].set(schema, shape && (shape.names.size > 0 || shape.closed) ? shape : null);
  }
  return shapes[side].get(schema) ?? undefined;
}
