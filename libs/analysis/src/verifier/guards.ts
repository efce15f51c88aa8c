import type { Reference, StepEvaluator } from '../../../core/src/index.js';
import { serialize, type Comparison, type Condition } from '../../../core/src/internal.js';

/**
 * An outcome of a condition, such as `+${paid}@3`: a sign (`-` for false), the condition, and the
 * version of each name that it reads. Equal guards hold on the same paths.
 */
export type Guard = string;

/** The guard that holds exactly when this one does not. */
export const opposite = (guard: Guard): Guard => (guard[0] === '+' ? '-' : '+') + guard.slice(1);

const signed = (guard: Guard, outcome: boolean): Guard => (outcome ? guard : opposite(guard));

const NEGATIONS: Partial<Record<Comparison['operator'], Comparison['operator']>> = {
  notEquals: 'equals',
  atMost: 'greaterThan',
  lessThan: 'atLeast',
};

/** What a comparison gives when its value is not null, if that is all that it tests. */
export function outcomeWhenSet({ operator, operand }: Comparison): boolean | undefined {
  const { written } = operand;
  if (operator === 'isSet') return typeof written === 'boolean' ? written : undefined;
  if (operator !== 'equals' && operator !== 'notEquals') return undefined;
  return written === null ? operator === 'notEquals' : undefined;
}

/** Makes guards. A name gets a new version at each write, as a condition on it may then change. */
export class Guards {
  /** For each enclosing context, the version of each name that has been written in it. */
  private readonly versions = [new Map<string, number>()];
  private lastVersion = 0;

  constructor(private readonly evaluator: StepEvaluator) {}

  /** A condition on one of these names may have another value from here on. */
  invalidate(names: Iterable<string>): void {
    for (const name of names) this.versions.at(-1)!.set(name, ++this.lastVersion);
  }

  /** For steps whose writes the steps that are visited next do not see. */
  isolated<Result>(visit: () => Result): Result {
    this.versions.push(new Map());
    const result = visit();
    this.versions.pop();
    return result;
  }

  /** The guard that holds exactly when the condition has this outcome. */
  of(condition: Condition, outcome: boolean): Guard {
    switch (condition.type) {
      case 'flag':
        return signed(`+${this.describe(condition.site.written)}`, outcome);
      case 'comparison':
        return signed(this.ofComparison(condition), outcome);
      case 'not':
        return this.of(condition.condition, !outcome);
      case 'all':
      case 'any': {
        // `any` is written as "not all of them false", so that it can be the opposite of an `all`.
        const isAll = condition.type === 'all';
        const parts = condition.conditions.map((each) => this.of(each, isAll));
        return signed(parts.length === 1 ? parts[0]! : `+all(${parts.join()})`, outcome === isAll);
      }
    }
  }

  /** That guard, and those of the condition's parts whose outcome follows from it. */
  impliedBy(condition: Condition, outcome: boolean): Guard[] {
    if (condition.type === 'not') return this.impliedBy(condition.condition, !outcome);
    const decidesParts = condition.type === (outcome ? 'all' : 'any');
    const parts = decidesParts && 'conditions' in condition ? condition.conditions : [];
    return [this.of(condition, outcome), ...parts.flatMap((each) => this.impliedBy(each, outcome))];
  }

  referencesIn(written: unknown): readonly Reference[] {
    try {
      return this.evaluator.references!(written, 'input');
    } catch {
      // A malformed placeholder is reported by the check of its reads.
      return [];
    }
  }

  private ofComparison(comparison: Comparison): Guard {
    const { operator, operand } = comparison;
    const value = this.describe(comparison.value.written);
    const whenSet = outcomeWhenSet(comparison);
    if (whenSet !== undefined) return signed(`+isSet(${value})`, whenSet);
    const negation = NEGATIONS[operator];
    const operands = `${value},${typeof operand.written} ${this.describe(operand.written)}`;
    return signed(`+${negation ?? operator}(${operands})`, !negation);
  }

  private describe(written: unknown): string {
    const text =
      typeof written === 'string'
        ? written.replace(/^\$\{\s+/, '${').replace(/(?<=\S)\s+\}$/, '}')
        : JSON.stringify(serialize(written));
    const versions = this.referencesIn(written).map(({ name }) =>
      Math.max(...this.versions.map((context) => context.get(name) ?? 0)),
    );
    return `${text}@${versions.join()}`;
  }
}
