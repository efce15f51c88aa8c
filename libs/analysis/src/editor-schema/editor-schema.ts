import { CONDITION_FORMS, EXTENSION_PREFIX } from '../../../core/src/internal.js';
import { FLOW_RULE, STEP_GRAMMARS } from '../../../core/src/internal.js';
import type { Key, ObjectRule, Rule } from '../../../core/src/internal.js';
import { placementSchema } from './placement-schema.js';
import { durationSchema, keywordSchema, numberSchema, primitiveSchema } from './scalar-schemas.js';
import type { JsonSchema } from './scalar-schemas.js';

/** The JSON Schema of a flow file. `npm run schema` writes it to `schema/flow.schema.json`. */
export function generateEditorSchema(): JsonSchema {
  const builder = new SchemaBuilder();
  const placement = placementSchema();
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'bareflow flow',
    ...builder.schemaOf(FLOW_RULE),
    patternProperties: {
      [`^${EXTENSION_PREFIX}`]: { description: 'Dropped on loading, so a place for YAML anchors.' },
    },
    allOf: [placement.flow],
    definitions: { ...builder.definitions, ...placement.definitions },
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
      case 'duration':
        return durationSchema(rule);
      case 'anyValue':
        return {};
      case 'keyword':
        return keywordSchema(rule);
      case 'list': {
        const { items, minItems, mayBeLeftEmpty } = rule;
        const type = mayBeLeftEmpty ? ['array', 'null'] : 'array';
        return { type, items: this.schemaOf(items), ...(minItems && { minItems }) };
      }
      case 'map':
        return { type: 'object', additionalProperties: this.schemaOf(rule.values) };
      case 'object':
        return this.#object(rule);
      case 'choice':
        return { anyOf: [rule.plain, ...rule.maps].map((each) => this.schemaOf(each)) };
      case 'condition':
        return this.schemaOf(CONDITION_FORMS);
      case 'step':
        return { anyOf: STEP_GRAMMARS.map((grammar) => this.schemaOf(grammar.rule)) };
    }
  }

  #object({ required, optional, exactlyOneOf, notTogether = [] }: ObjectRule): JsonSchema {
    const properties = Object.entries({ ...required, ...optional }).map(
      ([name, key]) => [name, this.#property(key, required?.[name] !== undefined)] as const,
    );
    const isSet = (name: string) => ({
      required: [name],
      ...(optional?.[name]?.rule.type !== 'anyValue' && {
        properties: { [name]: { not: { type: 'null' } } },
      }),
    });
    const conflicts = notTogether.map((pair) => ({ allOf: pair.map(isSet) }));
    return {
      type: 'object',
      ...(required && { required: Object.keys(required) }),
      additionalProperties: false,
      properties: Object.fromEntries(properties),
      ...(exactlyOneOf && { oneOf: exactlyOneOf.map(isSet) }),
      ...(conflicts.length > 0 && { not: { type: 'object', anyOf: conflicts } }),
    };
  }

  #property({ rule, description, examples }: Key, isRequired: boolean): JsonSchema {
    let schema = this.schemaOf(rule);
    // An optional key may be left empty, which YAML reads as null.
    if (!isRequired && rule.type !== 'anyValue') schema = orNull(schema);
    // Draft 7 ignores whatever stands beside a `$ref`, so the description would be lost.
    if ('$ref' in schema) schema = { allOf: [schema] };
    return { description, ...schema, ...(examples && { examples }) };
  }
}

function orNull(schema: JsonSchema): JsonSchema {
  // Null would pass each branch of a `oneOf`, because `required` applies only to objects.
  return schema.type === undefined || 'oneOf' in schema || 'const' in schema
    ? { anyOf: [schema, { type: 'null' }] }
    : { ...schema, type: [...new Set([schema.type, 'null'].flat())] };
}
