import { isRecord } from '../values/data.js';
import { describeDuration } from './duration.js';

// The grammar of a flow is plain data, made of the rules in this file. It has three readers:
// `read-flow.ts`, `partial-definition.ts` and the generator of the editor's JSON Schema.

interface RuleBase {
  /** Puts the rule under `definitions` in the editor's JSON Schema, by this name. */
  readonly id?: string;
}

interface DescribedRule extends RuleBase {
  /** Completes the message "steps[0].name must be …". */
  readonly expected: string;
}

export type PrimitiveType =
  | 'text'
  /** Text that is not blank. */
  | 'name'
  /** Any text but the empty one, because only the evaluator knows what a placeholder looks like. */
  | 'placeholder'
  | 'boolean'
  | 'anyNumber'
  | 'anyList'
  | 'anyMap'
  /** For a key that is a switch with no off, as in `exit: true`. */
  | 'true'
  /** Only a flow that is written in code has one. */
  | 'date'
  /** Epoch milliseconds, or a `Date` in a flow that is written in code. */
  | 'timestamp';

/** A value of one of these types. The grammar does not look inside it. */
export interface PrimitiveRule extends DescribedRule {
  readonly type: 'primitive';
  readonly anyOf: readonly PrimitiveType[];
}

/** A number in a range. A quoted number counts as the number. */
export interface NumberRule extends DescribedRule {
  readonly type: 'number';
  readonly min: number;
  readonly max?: number;
  readonly integer?: boolean;
  /** Other text is accepted as a placeholder: `any` of it, or what fits `PLACEHOLDER_MARK`. */
  readonly orPlaceholder?: 'any' | 'marked';
}

/** Text such as `1h30m`, or a placeholder that fits `PLACEHOLDER_MARK`. */
export interface DurationRule extends DescribedRule {
  readonly type: 'duration';
  readonly minMillis: number;
  /** It takes no placeholder. */
  readonly isFixed?: boolean;
}

/**
 * Only the evaluator knows what a placeholder looks like. But text of nothing but words and
 * numbers, such as `5 minutes`, is none, and can be refused when the flow is loaded.
 */
export const PLACEHOLDER_MARK = /[^A-Za-z0-9 .,:+-]/;

/** Any data. Unlike other optional keys, one with this rule keeps a `null`. */
export interface AnyValueRule extends RuleBase {
  readonly type: 'anyValue';
}
/** One of a few words, which may be written in any case. */
export interface KeywordRule extends DescribedRule {
  readonly type: 'keyword';
  readonly words: readonly string[];
}

export interface ListRule extends DescribedRule {
  readonly type: 'list';
  readonly items: Rule;
  readonly minItems?: number;
  /** A key with nothing after it, which YAML reads as `null`, is an empty list. */
  readonly mayBeLeftEmpty?: boolean;
}

/** A map whose keys the user chooses. */
export interface MapRule extends DescribedRule {
  readonly type: 'map';
  readonly values: Rule;
}

/** A map with fixed keys. Messages list them in this order, the required ones first. */
export interface ObjectRule extends RuleBase {
  readonly type: 'object';
  readonly required?: Keys;
  /** One that is left empty counts as absent. */
  readonly optional?: Keys;
  readonly exactlyOneOf?: readonly string[];
  /** Pairs of keys of which at most one may be written. */
  readonly notTogether?: readonly (readonly [string, string])[];
  /** What to suggest for keys that it does not take, and that are no misspellings. */
  readonly hints?: Readonly<Record<string, string>>;
}

/** A map follows the first of `maps` that takes one of its keys. Any other value follows `plain`. */
export interface ChoiceRule extends RuleBase {
  readonly type: 'choice';
  readonly plain: Rule;
  readonly maps: readonly [ObjectRule, ...ObjectRule[]];
}

/** The grammar recurses through this rule to `CONDITION_FORMS`. */
export interface ConditionRule extends RuleBase {
  readonly type: 'condition';
}

/** A step of any kind. The grammar recurses through this rule, so its data has no cycle. */
export interface StepRule extends RuleBase {
  readonly type: 'step';
}

export type Rule =
  | PrimitiveRule
  | NumberRule
  | KeywordRule
  | ListRule
  | MapRule
  | ObjectRule
  | StepRule
  | DurationRule
  | AnyValueRule
  | ChoiceRule
  | ConditionRule;

export interface Key {
  readonly rule: Rule;
  /** What an editor shows for the key. */
  readonly description: string;
  /** Values that an editor offers. */
  readonly examples?: readonly string[];
  /** What to tell someone who wrote the key on a kind of step that does not take it. */
  readonly whenMisplaced?: string;
  /**
   * `false` when the key has no effect on which names a flow sets and reads. The verifier can then
   * check the data flow despite a mistake in it.
   */
  readonly affectsDataFlow?: false;
}

export type Keys = Readonly<Record<string, Key>>;

export const keysOf = ({ required, optional }: ObjectRule): Keys => ({ ...required, ...optional });

/** The alternative of a choice that a value has to fit. */
export function chooseRule({ plain, maps }: ChoiceRule, value: unknown): Rule {
  if (!isRecord(value)) return plain;
  const hasOneOf = (keys: object = {}) => Object.keys(keys).some((key) => key in value);
  return (
    maps.find((rule) => hasOneOf(keysOf(rule))) ??
    maps.find(({ hints }) => hasOneOf(hints)) ??
    maps[0]
  );
}

export function primitive(expected: string, ...anyOf: PrimitiveType[]): PrimitiveRule {
  return { type: 'primitive', expected, anyOf };
}

export const TEXT = primitive('text', 'text');
export const NAME = primitive('a name (non-empty text; quote a number)', 'name');
export const BOOLEAN = primitive('true or false', 'boolean');
export const ANY_MAP = primitive('a map', 'anyMap');
export const KEY = primitive('a placeholder, text or a number', 'placeholder', 'anyNumber');
export const TRUE = primitive('true', 'true');
export const ANY_VALUE: Rule = { type: 'anyValue' };

export function integerFrom(min: number): NumberRule {
  const expected = `a whole number, ${min} or more`;
  return { type: 'number', expected, integer: true, min, max: Number.MAX_SAFE_INTEGER };
}

export const POSITIVE_INTEGER: Rule = { ...integerFrom(1), id: 'positive' };
export const MILLIS: Rule = { ...integerFrom(0), id: 'millis' };

function durationFrom(minMillis: number): DurationRule {
  const expected = `${describeDuration(minMillis)}, or a placeholder`;
  return { type: 'duration', expected, minMillis };
}

export const DURATION: Rule = { ...durationFrom(0), id: 'duration' };
export const POSITIVE_DURATION: Rule = { ...durationFrom(1), id: 'positiveDuration' };

export const FIXED_DURATION: Rule = {
  type: 'duration',
  expected: describeDuration(1),
  minMillis: 1,
  isFixed: true,
};

export const STEP: Rule = { type: 'step', id: 'step' };
export const STEPS: Rule = {
  type: 'list',
  id: 'steps',
  expected: 'a list of at least one step',
  items: STEP,
  minItems: 1,
};
