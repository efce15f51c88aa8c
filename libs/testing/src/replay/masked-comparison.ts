import { MASKED, type Comparison } from '../../../core/src/internal.js';
import { hasWithheld, isWithheld } from './withheld.js';

/** A value and an operand. */
export type Sides = readonly [unknown, unknown];

/** For each operator, sides that make it true, then false. */
const OUTCOMES: Readonly<Record<Comparison['operator'], readonly Sides[]>> = {
  equals: [
    [0, 0],
    [0, 1],
  ],
  notEquals: [
    [0, 1],
    [0, 0],
  ],
  in: [
    [0, [0]],
    [0, []],
  ],
  isSet: [
    [0, true],
    [0, false],
  ],
  greaterThan: [
    [1, 0],
    [0, 1],
  ],
  atLeast: [
    [1, 0],
    [0, 1],
  ],
  lessThan: [
    [0, 1],
    [1, 0],
  ],
  atMost: [
    [0, 1],
    [1, 0],
  ],
};

/** Sides that no operator but `equals` and `notEquals` takes. */
const UNFIT: Sides = [null, MASKED];

/** Stand-ins for the sides of a comparison: one pair for each way that it may have gone. */
export function possibleSides(operator: Comparison['operator'], sides: Sides): readonly Sides[] {
  const [, operand] = sides;
  const isOpen = operator === 'isSet' ? sides.some(isWithheld) : hasWithheld(sides);
  if (!isOpen) return [sides];
  const outcomes = OUTCOMES[operator];
  if (operator === 'equals' || operator === 'notEquals') return outcomes;
  if (operator === 'in' || operator === 'isSet') {
    if (isWithheld(operand)) return [...outcomes, UNFIT];
    const fits = operator === 'in' ? Array.isArray(operand) : typeof operand === 'boolean';
    return fits ? outcomes : [sides];
  }
  // No secret can be ordered against null, a list or a map.
  const isUnordered = sides.some((side) => !['string', 'number'].includes(typeof side));
  return isUnordered ? [sides] : [...outcomes, UNFIT];
}
