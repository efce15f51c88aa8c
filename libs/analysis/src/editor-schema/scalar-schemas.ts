import { DURATION_PATTERN, PLACEHOLDER_MARK } from '../../../core/src/internal.js';
import type { DurationRule, KeywordRule, NumberRule } from '../../../core/src/internal.js';
import type { PrimitiveRule, PrimitiveType } from '../../../core/src/internal.js';

export interface JsonSchema {
  readonly type?: string | string[];
  readonly [keyword: string]: unknown;
}

const PRIMITIVES: Record<Exclude<PrimitiveType, 'date'>, JsonSchema & { readonly type: string }> = {
  text: { type: 'string' },
  name: { type: 'string', pattern: '\\S' },
  placeholder: { type: 'string', minLength: 1 },
  boolean: { type: 'boolean' },
  anyNumber: { type: 'number' },
  anyList: { type: 'array' },
  anyMap: { type: 'object' },
  true: { type: 'boolean', const: true },
  timestamp: { type: 'number', minimum: -8.64e15, maximum: 8.64e15 },
};

/**
 * The alternatives fit into one schema, because each keyword applies to one type only, and `true`
 * stands alone. A file cannot hold a `Date`.
 */
export function primitiveSchema({ anyOf }: PrimitiveRule): JsonSchema {
  const schemas = anyOf.filter((type) => type !== 'date').map((type) => PRIMITIVES[type]);
  const types = schemas.map(({ type }) => type);
  return Object.assign({}, ...schemas, { type: types.length > 1 ? types : types[0] }) as JsonSchema;
}

/**
 * JSON Schema cannot compare a quoted number, so each range of the grammar has a pattern. The
 * patterns leave out an upper bound as large as `Number.MAX_SAFE_INTEGER`.
 */
const QUOTED_NUMBER_PATTERNS: Readonly<Record<string, RegExp>> = {
  'integer from 0': /^\s*(\d+|-0+)(\.0+)?\s*$/,
  'integer from 1': /^\s*0*[1-9]\d*(\.0+)?\s*$/,
  'number from 1': /^\s*0*[1-9]\d*(\.\d+)?\s*$/,
  'number from 0 to 1': /^\s*(0+(\.\d+)?|(0*1|-0+)(\.0+)?)\s*$/,
  'number from 0 or placeholder': /^(?!\s*-(?=[0.]*[1-9])\d+(\.\d+)?\s*$)[\s\S]/,
};

/** Text that has the mark of a placeholder. A quoted number may have one too, such as a tab. */
const MARKED_TEXT = String.raw`^(?!\s*-?\d+(\.\d+)?\s*$)[\s\S]*${PLACEHOLDER_MARK.source}`;

export function numberSchema({ integer, min, max, orPlaceholder }: NumberRule): JsonSchema {
  const type = integer ? 'integer' : 'number';
  const upTo = max !== undefined && max < Number.MAX_SAFE_INTEGER ? ` to ${max}` : '';
  const range = `${type} from ${min}${upTo}${orPlaceholder === 'any' ? ' or placeholder' : ''}`;
  const pattern = QUOTED_NUMBER_PATTERNS[range];
  if (!pattern) throw new Error(`Add a pattern for "${range}" to QUOTED_NUMBER_PATTERNS`);
  return {
    type: [type, 'string'],
    minimum: min,
    ...(max !== undefined && { maximum: max }),
    pattern: orPlaceholder === 'marked' ? `${pattern.source}|${MARKED_TEXT}` : pattern.source,
  };
}

/** A pattern cannot add up, so of the durations that are too short it refuses only zero. */
export function durationSchema({ minMillis, isFixed }: DurationRule): JsonSchema {
  const notZero = minMillis > 0 ? '^(?=.*[1-9])' : '';
  const pattern = `${notZero}${DURATION_PATTERN.source}${isFixed ? '' : `|${PLACEHOLDER_MARK.source}`}`;
  return { type: 'string', pattern };
}

/** An editor completes from the `enum`. The pattern accepts the words in any case. */
export function keywordSchema({ words }: KeywordRule): JsonSchema {
  const inAnyCase = words.map((word) =>
    word.replaceAll(/[a-z]/gi, (letter) => `[${letter.toUpperCase()}${letter.toLowerCase()}]`),
  );
  const pattern = `^\\s*(${inAnyCase.join('|')})\\s*$`;
  return { anyOf: [{ enum: words }, { type: 'string', pattern }] };
}
