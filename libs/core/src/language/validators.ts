import { describeValue, isRecord, setKey, type DataRecord } from '../values/data.js';
import type { DefinitionPath } from './definition.js';

// Functions that build validators. `rule-validator.ts` applies them to the grammar of a flow, and
// other libraries check their own data with them.

/** A mistake in a definition. The parser turns `at` into a line and column. */
export interface Problem {
  readonly code: string;
  readonly message: string;
  readonly suggestion?: string;
  readonly at: DefinitionPath;
  /** The key itself is at fault, not its value. */
  readonly inKey?: boolean;
  /** The key that is missing, or that an unknown one most likely misspells. */
  readonly key?: string;
}

/** The candidate that `name` most likely misspells, if any is close. */
export type NearestName = (name: string, candidates: Iterable<string>) => string | undefined;

export interface ValidationState {
  readonly nearestName: NearestName;
  readonly problems: Problem[];
}

/** Gives a value normalized. For an invalid one it adds a problem and gives `undefined`. */
export type Validator<State extends ValidationState = ValidationState> = (
  value: unknown,
  at: DefinitionPath,
  state: State,
) => unknown;

export function formatPath(at: DefinitionPath): string {
  const text = at.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('');
  return text.slice(1) || 'the flow';
}

export function reportInvalid(
  value: unknown,
  at: DefinitionPath,
  { problems }: ValidationState,
  expected: string,
): undefined {
  const message = `${formatPath(at)} must be ${expected}, but is ${describeValue(value)}`;
  problems.push({ code: 'invalid-value', message, at });
  return undefined;
}

/** `read` gives the normalized value, or `undefined` for one that is invalid. */
export function scalar(expected: string, read: (value: unknown) => unknown): Validator {
  return (value, at, state) => read(value) ?? reportInvalid(value, at, state, expected);
}

/** A quoted number counts as the number. */
export function readNumber(value: unknown, min: number, max: number): number | undefined {
  const number = typeof value === 'string' && /^\s*-?\d+(\.\d+)?\s*$/.test(value) ? +value : value;
  return typeof number === 'number' && number >= min && number <= max ? number : undefined;
}

export function wholeNumber(min: number): Validator {
  return scalar(`a whole number, ${min} or more`, (value) => {
    const number = readNumber(value, min, Number.MAX_SAFE_INTEGER);
    return Number.isInteger(number) ? number : undefined;
  });
}

export function listOf<State extends ValidationState>(
  item: Validator<State>,
  expected: string,
  min = 0,
): Validator<State> {
  return (value, at, state) =>
    Array.isArray(value) && value.length >= min
      ? Array.from(value, (element, index) => item(element, [...at, index], state))
      : reportInvalid(value, at, state, expected);
}

export function mapOf<State extends ValidationState>(
  item: Validator<State>,
  expected: string,
): Validator<State> {
  return (value, at, state) => {
    if (!isRecord(value)) return reportInvalid(value, at, state, expected);
    const entries = Object.entries(value);
    return Object.fromEntries(entries.map(([key, each]) => [key, item(each, [...at, key], state)]));
  };
}

export interface Fields<State extends ValidationState> {
  readonly required?: Readonly<Record<string, Validator<State>>>;
  readonly optional?: Readonly<Record<string, Validator<State>>>;
  /** The optional keys for which `null` is a value like any other. */
  readonly nullable?: readonly string[];
  /** Suggestions for keys that are unknown here but valid elsewhere. */
  readonly hints?: ReadonlyMap<string, string> | undefined;
}

/** Looking for the nearest name is slow, so it stops after this many problems. */
export const MAX_SPELLING_SUGGESTIONS = 200;

/** A map with fixed keys. An optional key that is left empty counts as absent. */
export function fields<State extends ValidationState>(spec: Fields<State>): Validator<State> {
  const required = Object.keys(spec.required ?? {});
  const validators = new Map(Object.entries({ ...spec.required, ...spec.optional }));
  const accepted = [...validators.keys()].join(', ');

  return (value, at, state) => {
    if (!isRecord(value)) return reportInvalid(value, at, state, `a map with the keys ${accepted}`);
    const normalized: DataRecord = {};
    const misspelt = new Set<string | undefined>();
    for (const [key, each] of Object.entries(value)) {
      const validate = validators.get(key);
      if (!validate) {
        const hint = spec.hints?.get(key);
        const maySuggest = hint === undefined && state.problems.length < MAX_SPELLING_SUGGESTIONS;
        const nearest = maySuggest ? state.nearestName(key, validators.keys()) : undefined;
        misspelt.add(nearest);
        state.problems.push({
          code: 'unknown-key',
          message: `${formatPath(at)} does not take the key ${JSON.stringify(key)}`,
          suggestion:
            hint ?? (nearest ? `Did you mean "${nearest}"?` : `Its keys are: ${accepted}.`),
          at: [...at, key],
          inKey: true,
          key: nearest,
        });
      } else if (
        required.includes(key) ||
        (each === null ? spec.nullable?.includes(key) : each !== undefined)
      ) {
        setKey(normalized, key, validate(each, [...at, key], state));
      }
    }
    for (const key of required) {
      if (Object.hasOwn(value, key) || misspelt.has(key)) continue;
      const message = `${formatPath(at)} lacks the required key "${key}"`;
      state.problems.push({ code: 'missing-key', message, at, key });
    }
    return normalized;
  };
}
