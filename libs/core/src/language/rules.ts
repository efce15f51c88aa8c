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
  /** Text that is not a quoted number is accepted as a placeholder. */
  readonly orPlaceholder?: boolean;
}

/** One of a few upper-case words, which may be written in any case. */
export interface KeywordRule extends DescribedRule {
  readonly type: 'keyword';
  readonly words: readonly string[];
}

export interface ListRule extends DescribedRule {
  readonly type: 'list';
  readonly items: Rule;
  readonly minItems?: number;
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
}

/** A step of any kind. The grammar recurses through this rule, so its data has no cycle. */
export interface StepRule extends RuleBase {
  readonly type: 'step';
}

export type Rule =
  PrimitiveRule | NumberRule | KeywordRule | ListRule | MapRule | ObjectRule | StepRule;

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

export function primitive(expected: string, ...anyOf: PrimitiveType[]): PrimitiveRule {
  return { type: 'primitive', expected, anyOf };
}

export const TEXT = primitive('text', 'text');
export const NAME = primitive('a name (non-empty text; quote a number)', 'name');
export const BOOLEAN = primitive('true or false', 'boolean');
export const ANY_MAP = primitive('a map', 'anyMap');
export const CONDITION = primitive('a placeholder such as "${approved}"', 'placeholder', 'boolean');

function integerFrom(min: number): NumberRule {
  const expected = `a whole number, ${min} or more`;
  return { type: 'number', expected, integer: true, min, max: Number.MAX_SAFE_INTEGER };
}

export const POSITIVE_INTEGER: Rule = { ...integerFrom(1), id: 'positive' };
export const MILLIS: Rule = { ...integerFrom(0), id: 'millis' };

export const STEP: Rule = { type: 'step', id: 'step' };
export const STEPS: Rule = {
  type: 'list',
  id: 'steps',
  expected: 'a list of at least one step',
  items: STEP,
  minItems: 1,
};
