import { Ajv, type ValidateFunction } from 'ajv';
import { FlowDefinitionException } from '../../../core/src/index.js';
import type { Diagnostic, FlowDefinition } from '../../../core/src/index.js';
import { compileInputSchema } from '../../../runtime/src/schema/input-schema.js';

const self = { $ref: '#' };
const type = { enum: ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'] };
const each = (keywords: string[], rule: object) =>
  Object.fromEntries(keywords.map((keyword) => [keyword, rule]));

/** The everyday part of JSON Schema. What keeps to it is sure to compile. */
const EVERYDAY = {
  type: 'object',
  additionalProperties: false,
  properties: {
    type: { anyOf: [type, { type: 'array', items: type, minItems: 1, uniqueItems: true }] },
    properties: { type: 'object', additionalProperties: self },
    additionalProperties: { anyOf: [{ type: 'boolean' }, self] },
    items: self,
    required: { type: 'array', items: { type: 'string' }, uniqueItems: true },
    enum: { type: 'array', minItems: 1, uniqueItems: true },
    format: { enum: ['email', 'uuid', 'uri', 'date', 'date-time'] },
    pattern: { type: 'string', format: 'regex' },
    ...each(['title', 'description'], { type: 'string' }),
    ...each(['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'], { type: 'number' }),
    ...each(['minLength', 'maxLength', 'minItems', 'maxItems'], { type: 'integer', minimum: 0 }),
  },
};

function regex(source: string): boolean {
  try {
    return Boolean(new RegExp(source, 'u'));
  } catch {
    return false;
  }
}

let isEveryday: ValidateFunction | undefined;

/** Compiling costs more than all other checks together, so it is left to the first run if it can be. */
export function faultsOfSchema(definition: FlowDefinition): readonly Diagnostic[] {
  if (!definition.inputSchema) return [];
  isEveryday ??= new Ajv({ meta: false, validateSchema: false, formats: { regex } }).compile(
    EVERYDAY,
  );
  try {
    if (!isEveryday(definition.inputSchema)) compileInputSchema(definition);
    return [];
  } catch (error) {
    if (error instanceof FlowDefinitionException) return error.diagnostics;
    throw error;
  }
}
