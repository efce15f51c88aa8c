import { isRecord, tagOf, type DataRecord } from '../values/data.js';
import { readInstant } from '../values/instant.js';
import { readDuration } from './duration.js';
import { chooseRule, PLACEHOLDER_MARK } from './rules.js';
import type { Keys, NumberRule, ObjectRule, PrimitiveType, Rule } from './rules.js';
import {
  fields,
  formatPath,
  listOf,
  mapOf,
  readNumber,
  reportInvalid,
  scalar,
} from './validators.js';
import type { ValidationState, Validator } from './validators.js';

const readPlaceholder = (value: unknown) =>
  typeof value === 'string' && value !== '' ? value : undefined;

const readMarkedPlaceholder = (value: unknown) =>
  typeof value === 'string' && PLACEHOLDER_MARK.test(value) ? value : undefined;

/** Each gives the normalized value, or `undefined` for a value of another type. */
const PRIMITIVE_READERS: Record<PrimitiveType, (value: unknown) => unknown> = {
  text: (value) => (typeof value === 'string' ? value : undefined),
  name: (value) => (typeof value === 'string' && value.trim() !== '' ? value : undefined),
  placeholder: readPlaceholder,
  boolean: (value) => (typeof value === 'boolean' ? value : undefined),
  anyNumber: (value) => (typeof value === 'number' ? value : undefined),
  anyList: (value) => (Array.isArray(value) ? value : undefined),
  anyMap: (value) => (isRecord(value) ? value : undefined),
  true: (value) => (value === true ? value : undefined),
  date: (value) =>
    value && typeof value === 'object' && tagOf(value) === 'Date' ? value : undefined,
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
  if (number === undefined) {
    if (orPlaceholder === 'marked') return readMarkedPlaceholder(value);
    return orPlaceholder && readPlaceholder(value);
  }
  const isAccepted = number >= min && number <= max && (!integer || Number.isInteger(number));
  return isAccepted ? number : undefined;
}

function readKeyword(value: unknown, words: readonly string[]): string | undefined {
  const written = typeof value === 'string' ? value.trim().toUpperCase() : undefined;
  return words.find((word) => word.toUpperCase() === written);
}

/** The validators of the two rules through which the grammar recurses. */
export interface Recursion<State extends ValidationState> {
  readonly step: Validator<State>;
  readonly condition: Validator<State>;
}

/** Turns a rule into the function that checks it. */
export function validatorOf<State extends ValidationState>(
  rule: Rule,
  recursion: Recursion<State>,
): Validator<State> {
  switch (rule.type) {
    case 'primitive':
      return scalar(rule.expected, primitiveReader(rule.anyOf));
    case 'number':
      return scalar(rule.expected, (value) => readNumberInRange(value, rule));
    case 'duration':
      return scalar(rule.expected, (value) => {
        if (readDuration(value, rule.minMillis) !== undefined) return value;
        return rule.isFixed ? undefined : readMarkedPlaceholder(value);
      });
    case 'keyword':
      return scalar(rule.expected, (value) => readKeyword(value, rule.words));
    case 'anyValue':
      return (value) => value ?? null;
    case 'list': {
      const validate = listOf(validatorOf(rule.items, recursion), rule.expected, rule.minItems);
      return rule.mayBeLeftEmpty
        ? (value, at, state) => validate(value ?? [], at, state)
        : validate;
    }
    case 'map':
      return mapOf(validatorOf(rule.values, recursion), rule.expected);
    case 'object':
      return objectValidator(rule, recursion);
    case 'choice': {
      const rules = [rule.plain, ...rule.maps];
      const validators = new Map(rules.map((each) => [each, validatorOf(each, recursion)]));
      return (value, at, state) => validators.get(chooseRule(rule, value))!(value, at, state);
    }
    case 'step':
    case 'condition':
      return recursion[rule.type];
  }
}

/** `hints` holds the suggestions for keys that are unknown here but valid elsewhere. */
export function objectValidator<State extends ValidationState>(
  { required, optional = {}, exactlyOneOf, notTogether = [], hints: ownHints }: ObjectRule,
  recursion: Recursion<State>,
  hints?: ReadonlyMap<string, string>,
): Validator<State> {
  const validatorsOf = (keys: Keys = {}) =>
    Object.fromEntries(
      Object.entries(keys).map(([key, { rule }]) => [key, validatorOf(rule, recursion)]),
    );
  const validate = fields({
    required: validatorsOf(required),
    optional: validatorsOf(optional),
    nullable: Object.keys(optional).filter((key) => optional[key]!.rule.type === 'anyValue'),
    hints: hints ?? (ownHints && new Map(Object.entries(ownHints))),
  });

  return (value, at, state) => {
    const problemsBefore = state.problems.length;
    const normalized = validate(value, at, state) as DataRecord | undefined;
    if (!normalized) return undefined;
    for (const [one, other] of notTogether) {
      if (!(one in normalized && other in normalized)) continue;
      const message = `${formatPath(at)} has both ${one} and ${other}, but takes only one of them`;
      state.problems.push({ code: 'conflicting-keys', message, at: [...at, other], inKey: true });
    }
    // A misspelt key has been reported already, and must not also count as a missing one.
    if (!exactlyOneOf || state.problems.length > problemsBefore) return normalized;
    if (exactlyOneOf.filter((key) => key in normalized).length === 1) return normalized;
    const empty = exactlyOneOf.find((key) => (value as DataRecord)[key] === null);
    if (empty && !exactlyOneOf.some((key) => key in normalized)) {
      // It counts as absent, but to say that it is missing would puzzle whoever wrote it.
      validatorOf(optional[empty]!.rule, recursion)(null, [...at, empty], state);
      if (state.problems.length > problemsBefore) return undefined;
    }
    const names = `${exactlyOneOf.slice(0, -1).join(', ')} and ${exactlyOneOf.at(-1)}`;
    return reportInvalid(value, at, state, `a map with exactly one of ${names}`);
  };
}
