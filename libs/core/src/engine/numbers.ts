import { describeDuration, readDuration } from '../language/duration.js';
import type { StepNode } from '../language/kinds.js';
import type { NumberSite } from '../language/node.js';
import { evaluateValue, wrongValue } from './evaluation.js';
import type { Frame } from './frame.js';

/** Evaluates a placeholder that stands for a duration or a count. Throws if it gives neither. */
export function evaluateNumber(frame: Frame, path: string, site: NumberSite): number {
  const { unit, min } = site;
  const value = evaluateValue(frame, path, site);
  const isCount = typeof value === 'number' && Number.isSafeInteger(value) && value >= min;
  const number = unit === 'duration' ? readDuration(value, min) : isCount ? value : undefined;
  if (number !== undefined) return number;
  const accepted = unit === 'duration' ? describeDuration(min) : `a whole number, ${min} or more`;
  throw wrongValue(frame, path, site, value, accepted);
}

/** A copy of the node that has numbers in place of its placeholders, as if they had been written. */
export function withNumbers(node: StepNode, frame: Frame, path: string): StepNode {
  return node.numbers.reduce(
    (copy, site) => withField(copy, site.target, evaluateNumber(frame, path, site)),
    node,
  );
}

function withField<Part extends object>(
  part: Part,
  [key, ...rest]: readonly string[],
  value: number,
): Part {
  const inner = (part as Record<string, object>)[key!]!;
  return { ...part, [key!]: rest.length > 0 ? withField(inner, rest, value) : value };
}
