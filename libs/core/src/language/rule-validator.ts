import { isRecord, type DataRecord } from '../values/data.js';
import { readInstant } from '../values/instant.js';
import type { Keys, NumberRule, ObjectRule, PrimitiveType, Rule } from './rules.js';
import { fields, listOf, mapOf, readNumber, reportInvalid, scalar } from './validators.js';
import type { ValidationState, Validator } from './validators.js';

const readPlaceholder = (value: unknown) =>
  typeof value === 'string' && value !== '' ? value : undefined;

/** Each gives the normalized value, or `undefined` for a value of another type. */
const PRIMITIVE_READERS: Record<PrimitiveType, (value: unknown) => unknown> = {
  text: (value) => (typeof value === 'string' ? value : undefined),
  name: (value) => (typeof value === 'string' && value.trim() !== '' ? value : undefined),
  placeholder: readPlaceholder,
  boolean: (value) => (typeof value === 'boolean' ? value : undefined),
  anyNumber: (value) => (typeof value === 'number' ? value : undefined),
  anyList: (value) => (Array.isArray(value) ? value : undefined),
  anyMap: (value) => (isRecord(value) ? value : undefined),
  timestamp: (value) => (typeof value === 'string' ? undefined : readInstant(value)),
};

function primitiveReader(types: readonly PrimitiveType[]): (value: unknown) => unknown {
  return types
    .map((type) => PRIMITIVE_READERS[type])
    .reduce((first, second) => (value) => first(value) ?? second(value));
}

function readNumberInRange(value: unknown, rule: NumberRule): unknown {
  const { min, max = Number.MAX_VALUE, integer, orPlaceholder } = rule;
  const number = readNumber(value, -Infinity, Infinity);
  if (number === undefined) return orPlaceholder ? readPlaceholder(value) : undefined;
  const isAccepted = number >= min && number <= max && (!integer || Number.isInteger(number));
  return isAccepted ? number : undefined;
}

function readKeyword(value: unknown, words: readonly string[]): string | undefined {
  const written = typeof value === 'string' ? value.trim().toUpperCase() : undefined;
  return words.find((word) => word === written);
}

/** Turns a rule into the function that checks it. `step` checks each step that the rule holds. */
export function validatorOf<State extends ValidationState>(
  rule: Rule,
  step: Validator<State>,
): Validator<State> {
  switch (rule.type) {
    case 'primitive':
      return scalar(rule.expected, primitiveReader(rule.anyOf));
    case 'number':
      return scalar(rule.expected, (value) => readNumberInRange(value, rule));
    case 'keyword':
      return scalar(rule.expected, (value) => readKeyword(value, rule.words));
    case 'list':
      return listOf(validatorOf(rule.items, step), rule.expected, rule.minItems);
    case 'map':
      return mapOf(validatorOf(rule.values, step), rule.expected);
    case 'object':
      return objectValidator(rule, step);
    case 'step':
      return step;
  }
}

/** `hints` holds the suggestions for keys that are unknown here but valid elsewhere. */
export function objectValidator<State extends ValidationState>(
  { required, optional, exactlyOneOf }: ObjectRule,
  step: Validator<State>,
  hints?: ReadonlyMap<string, string>,
): Validator<State> {
  const validatorsOf = (keys: Keys = {}) =>
    Object.fromEntries(
      Object.entries(keys).map(([key, { rule }]) => [key, validatorOf(rule, step)]),
    );
  const validate = fields({
    required: validatorsOf(required),
    optional: validatorsOf(optional),
    hints,
  });
  if (!exactlyOneOf) return validate;

  const expected = `a map with exactly one of ${exactlyOneOf.join(' and ')}`;
  return (value, at, state) => {
    const problemsBefore = state.problems.length;
    const normalized = validate(value, at, state) as DataRecord;
    // A misspelt key has been reported already, and must not also count as a missing one.
    if (state.problems.length > problemsBefore) return normalized;
    const written = exactlyOneOf.filter((key) => key in normalized);
    return written.length === 1 ? normalized : reportInvalid(value, at, state, expected);
  };
}
