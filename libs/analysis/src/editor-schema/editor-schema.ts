import { EXTENSION_PREFIX, FLOW_RULE, STEP_GRAMMARS } from '../../../core/src/internal.js';
import type { Key, ObjectRule, Rule } from '../../../core/src/internal.js';
import { keywordSchema, numberSchema, primitiveSchema, type JsonSchema } from './scalar-schemas.js';

/** The JSON Schema of a flow file. `npm run schema` writes it to `schema/flow.schema.json`. */
export function generateEditorSchema(): JsonSchema {
  const builder = new SchemaBuilder();
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'bareflow flow',
    ...builder.schemaOf(FLOW_RULE),
    patternProperties: {
      [`^${EXTENSION_PREFIX}`]: { description: 'Dropped on loading, so a place for YAML anchors.' },
    },
    definitions: builder.definitions,
  };
}

class SchemaBuilder {
  readonly definitions: Record<string, JsonSchema> = {};

  /** A rule with an `id` is added to `definitions` and referred to. */
  schemaOf(rule: Rule): JsonSchema {
    if (rule.id === undefined) return this.#inline(rule);
    if (!(rule.id in this.definitions)) {
      // Reserved first, because steps contain steps.
      this.definitions[rule.id] = {};
      this.definitions[rule.id] = this.#inline(rule);
    }
    return { $ref: `#/definitions/${rule.id}` };
  }

  #inline(rule: Rule): JsonSchema {
    switch (rule.type) {
      case 'primitive':
        return primitiveSchema(rule);
      case 'number':
        return numberSchema(rule);
      case 'keyword':
        return keywordSchema(rule);
      case 'list': {
        const { items, minItems } = rule;
        return { type: 'array', items: this.schemaOf(items), ...(minItems && { minItems }) };
      }
      case 'map':
        return { type: 'object', additionalProperties: this.schemaOf(rule.values) };
      case 'object':
        return this.#object(rule);
      case 'step':
        return { anyOf: STEP_GRAMMARS.map((grammar) => this.schemaOf(grammar.rule)) };
    }
  }

  #object({ required, optional, exactlyOneOf }: ObjectRule): JsonSchema {
    const properties = Object.entries({ ...required, ...optional }).map(
      ([name, key]) => [name, this.#property(key, required?.[name] !== undefined)] as const,
    );
    const isSet = (name: string) => ({
      required: [name],
      properties: { [name]: { not: { type: 'null' } } },
    });
    return {
      type: 'object',
      ...(required && { required: Object.keys(required) }),
      additionalProperties: false,
      properties: Object.fromEntries(properties),
      ...(exactlyOneOf && { oneOf: exactlyOneOf.map(isSet) }),
    };
  }

  #property({ rule, description, examples }: Key, isRequired: boolean): JsonSchema {
    let schema = this.schemaOf(rule);
    // An optional key may be left empty, which YAML reads as null.
    if (!isRequired) schema = orNull(schema);
    // Draft 7 ignores whatever stands beside a `$ref`, so the description would be lost.
    if ('$ref' in schema) schema = { allOf: [schema] };
    return { description, ...schema, ...(examples && { examples }) };
  }
}

function orNull(schema: JsonSchema): JsonSchema {
  // Null would pass each branch of a `oneOf`, because `required` applies only to objects.
  return schema.type === undefined || 'oneOf' in schema
    ? { anyOf: [schema, { type: 'null' }] }
    : { ...schema, type: [schema.type, 'null'].flat() };
}
