import { describeValue, isRecord, setKey, type DataRecord } from '../values/data.js';
import type { DefinitionPath } from './definition.js';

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

/** Checks one part of a definition and gives its normal form. */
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
  accepted: string,
): undefined {
  const message = `${formatPath(at)} must be ${accepted}, but is ${describeValue(value)}`;
  problems.push({ code: 'invalid-value', message, at });
  return undefined;
}

/** `read` gives the normal form, or `undefined` for a value that is not accepted. */
export function scalar(accepted: string, read: (value: unknown) => unknown): Validator {
  return (value, at, state) => read(value) ?? reportInvalid(value, at, state, accepted);
}

/** A quoted number counts as the number. */
export function readNumber(value: unknown, least: number, most: number): number | undefined {
  const number = typeof value === 'string' && /^\s*-?\d+(\.\d+)?\s*$/.test(value) ? +value : value;
  return typeof number === 'number' && number >= least && number <= most ? number : undefined;
}

export function wholeNumber(least: number): Validator {
  return scalar(`a whole number, ${least} or more`, (value) => {
    const number = readNumber(value, least, Number.MAX_SAFE_INTEGER);
    return Number.isInteger(number) ? number : undefined;
  });
}

export function listOf<State extends ValidationState>(
  item: Validator<State>,
  accepted: string,
  least = 0,
): Validator<State> {
  return (value, at, state) =>
    Array.isArray(value) && value.length >= least
      ? Array.from(value, (element, index) => item(element, [...at, index], state))
      : reportInvalid(value, at, state, accepted);
}

export function mapOf<State extends ValidationState>(
  item: Validator<State>,
  accepted: string,
): Validator<State> {
  return (value, at, state) => {
    if (!isRecord(value)) return reportInvalid(value, at, state, accepted);
    const entries = Object.entries(value);
    return Object.fromEntries(entries.map(([key, each]) => [key, item(each, [...at, key], state)]));
  };
}

export interface Fields<State extends ValidationState> {
  readonly required?: Readonly<Record<string, Validator<State>>>;
  readonly optional?: Readonly<Record<string, Validator<State>>>;
  /** Why a key that is valid elsewhere is refused here. */
  readonly explain?: (key: string) => string | undefined;
}

/** Guessing what a key misspells is slow, and nobody reads that far. */
export const MAX_GUESSES = 200;

/** A map with fixed keys. An optional key that is left empty counts as absent. */
export function fields<State extends ValidationState>(spec: Fields<State>): Validator<State> {
  const required = Object.keys(spec.required ?? {});
  const shapes = new Map(Object.entries({ ...spec.required, ...spec.optional }));
  const accepted = [...shapes.keys()].join(', ');

  return (value, at, state) => {
    if (!isRecord(value)) return reportInvalid(value, at, state, `a map with the keys ${accepted}`);
    const normal: DataRecord = {};
    const misspelt = new Set<string | undefined>();
    for (const [key, each] of Object.entries(value)) {
      const shape = shapes.get(key);
      if (!shape) {
        const reason = spec.explain?.(key);
        const guesses = reason === undefined && state.problems.length < MAX_GUESSES;
        const nearest = guesses ? state.nearestName(key, shapes.keys()) : undefined;
        misspelt.add(nearest);
        state.problems.push({
          code: 'unknown-key',
          message: `${formatPath(at)} does not take the key ${JSON.stringify(key)}`,
          suggestion:
            reason ?? (nearest ? `Did you mean "${nearest}"?` : `Its keys are: ${accepted}.`),
          at: [...at, key],
          inKey: true,
          key: nearest,
        });
      } else if ((each !== null && each !== undefined) || required.includes(key)) {
        setKey(normal, key, shape(each, [...at, key], state));
      }
    }
    for (const key of required) {
      if (Object.hasOwn(value, key) || misspelt.has(key)) continue;
      const message = `${formatPath(at)} lacks the required key "${key}"`;
      state.problems.push({ code: 'missing-key', message, at, key });
    }
    return normal;
  };
}
