const self = { $ref: '#' };
const type = { enum: ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'] };
const each = (keywords: string[], rule: object) =>
  Object.fromEntries(keywords.map((keyword) => [keyword, rule]));

/** A schema of schemas: the most used keywords, with values that Ajv is sure to accept. */
export const COMMON_SUBSET = {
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
