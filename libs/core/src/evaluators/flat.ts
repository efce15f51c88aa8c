import type { ContextView, Reference, StepEvaluator } from '../contracts.js';
import type { Mapping } from '../language/definition.js';
import { traitsOfKeys } from '../secrets/header-names.js';
import { setKey, type DataRecord } from '../values/data.js';
import { join, NOT_OWNED, seal, traitsOf } from '../values/ownership.js';
import { recordClass } from '../values/record-class.js';
import { compileOnce } from './compiled.js';

function placeholderName(value: unknown): string | undefined {
  if (typeof value !== 'string' || !value.startsWith('${')) return undefined;
  if (value.indexOf('}') !== value.length - 1) return undefined;
  return value.slice(2, -1).trim() || undefined;
}

const fieldsOf = compileOnce((mapping) => {
  const keys = Object.keys(mapping);
  const fields = keys.map((key) => {
    const literal = mapping[key];
    return { key, literal, name: placeholderName(literal) };
  });
  const keysPassedOn = fields.every(({ key, name }) => key === name) ? keys : undefined;
  return { Values: recordClass(keys), fields, keysPassedOn, keyTraits: traitsOfKeys(keys) };
});

/** Whether a record that cannot change has values for just these keys, in this order. */
function holdsExactly(record: DataRecord, keys: readonly string[]): boolean {
  let count = 0;
  for (const key in record) if (key !== keys[count++] || record[key] === undefined) return false;
  return count === keys.length && traitsOf(record) !== NOT_OWNED;
}

function evaluate(mapping: Mapping, raw: DataRecord | undefined, context: ContextView): DataRecord {
  const { Values, fields, keysPassedOn, keyTraits } = fieldsOf(mapping);
  if (raw && keysPassedOn && holdsExactly(raw, keysPassedOn)) return raw;
  const values = new Values() as Record<string, unknown>;
  let contents = keyTraits;
  for (let index = 0; index < fields.length; index++) {
    const { key, literal, name } = fields[index]!;
    const value =
      name === undefined
        ? literal
        : ((raw !== undefined && Object.hasOwn(raw, name) ? raw[name] : context.get(name)) ?? null);
    if (key === '__proto__') setKey(values, key, value);
    else values[key] = value;
    contents = join(contents, traitsOf(value));
  }
  return seal(values, contents);
}

/** The `flat` evaluator: a whole-string `${name}` is one key, and all else is a literal. */
export class DefaultStepEvaluator implements StepEvaluator {
  evaluateInput(mapping: Mapping, context: ContextView): DataRecord {
    return evaluate(mapping, undefined, context);
  }

  evaluateOutput(mapping: Mapping, rawOutput: DataRecord, context: ContextView): DataRecord {
    return evaluate(mapping, rawOutput, context);
  }

  references(value: unknown, side: 'input' | 'output'): readonly Reference[] {
    const name = placeholderName(value);
    if (name === undefined) return [];
    return [{ name, path: [], from: side === 'input' ? 'context' : 'either' }];
  }
}
