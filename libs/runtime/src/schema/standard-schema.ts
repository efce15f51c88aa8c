import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { ErrorObject, ValidateFunction } from 'ajv';
import type { DataRecord } from '../../../core/src/index.js';
import { isRecord } from '../../../core/src/internal.js';
import { compileSchema } from './json-schema.js';
import { pointerKeys } from './subschemas.js';

function toIssue({ instancePath, keyword, params, message }: ErrorObject): StandardSchemaV1.Issue {
  const path = pointerKeys(instancePath);
  const { missingProperty, additionalProperty } = params as Record<string, string>;
  if (keyword === 'required') return { path: [...path, missingProperty!], message: 'is required' };
  if (keyword === 'additionalProperties') {
    return { path: [...path, additionalProperty!], message: 'is not taken' };
  }
  return { path, message: message ?? 'is not valid' };
}

/** An app's evaluator may map a key to `undefined`, which Ajv would take for a missing key. */
function undefinedAsNull(value: unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, part ?? null]));
}

/** A JSON Schema as the contract of a built-in operation. It is compiled on first use. */
export function toStandardSchema(schema: DataRecord): StandardSchemaV1 & StandardJSONSchemaV1 {
  let isValid: ValidateFunction | undefined;
  return {
    '~standard': {
      version: 1,
      vendor: 'bareflow',
      validate(value) {
        isValid ??= compileSchema(schema);
        return isValid(undefinedAsNull(value))
          ? { value }
          : { issues: isValid.errors!.map(toIssue) };
      },
      jsonSchema: { input: () => schema, output: () => schema },
    },
  };
}
