import type { Comparison, Condition } from '../language/condition.js';
import { areEqual, compareValues } from '../values/comparison.js';
import {
  describeFound,
  evaluateOperand,
  evaluateValue,
  stepError,
  wrongValue,
} from './evaluation.js';
import type { Frame } from './frame.js';

/** Evaluates `when`, `unless` or `while`. Throws if a value is of a type that its place cannot take. */
export function holds(frame: Frame, path: string, condition: Condition): boolean {
  switch (condition.type) {
    case 'flag': {
      const value = evaluateValue(frame, path, condition.site);
      if (typeof value === 'boolean' || value === null) return value === true;
      throw wrongValue(frame, path, condition.site, value, 'true, false or null');
    }
    case 'comparison':
      return compare(frame, path, condition);
    case 'all':
      return condition.conditions.every((each) => holds(frame, path, each));
    case 'any':
      return condition.conditions.some((each) => holds(frame, path, each));
    case 'not':
      return !holds(frame, path, condition.condition);
  }
}

function compare(frame: Frame, path: string, comparison: Comparison): boolean {
  const { values } = frame.run;
  const value = evaluateOperand(frame, path, comparison.value);
  const operand = evaluateOperand(frame, path, comparison.operand);
  const order = () => {
    const sign = compareValues(value, operand);
    if (sign !== undefined) return sign;
    const describe = (written: unknown, found: unknown) =>
      found === null ? 'null' : describeFound(frame, written, found);
    const left = describe(comparison.value.written, value);
    const right = describe(comparison.operand.written, operand);
    const text = `${comparison.operand.key} cannot compare ${left} with ${right}`;
    throw stepError(path, `${text}. Both must be numbers, or text, or Dates`);
  };
  switch (comparison.operator) {
    case 'equals':
      return areEqual(value, operand, values);
    case 'notEquals':
      return !areEqual(value, operand, values);
    case 'in':
      if (Array.isArray(operand)) return operand.some((item) => areEqual(value, item, values));
      throw wrongValue(frame, path, comparison.operand, operand, 'a list');
    case 'isSet':
      if (typeof operand === 'boolean') return operand === (value !== null);
      throw wrongValue(frame, path, comparison.operand, operand, 'true or false');
    case 'greaterThan':
      return order() > 0;
    case 'atLeast':
      return order() >= 0;
    case 'lessThan':
      return order() < 0;
    case 'atMost':
      return order() <= 0;
  }
}
