import type { Comparison, Condition, ValueSite } from '../../../core/src/internal.js';
import { checkLiterals, isOrdering } from './comparisons.js';
import type { FlowCheck } from './flow-check.js';
import { outcomeWhenSet, type Guards } from './guards.js';
import type { Reads } from './reads.js';
import type { Scope } from './scope.js';

/** These two take a list or a boolean, so text can only be a placeholder. */
const OPERAND_ADVICE: Partial<Record<Comparison['operator'], string>> = {
  in: 'Write a list such as [a, b], or one placeholder that gives a list.',
  isSet: 'Write true or false.',
};

/** Checks what conditions read, and notes which names their outcomes show to be set. */
export class ConditionAnalysis {
  constructor(
    private readonly check: FlowCheck,
    private readonly reads: Reads,
    private readonly guards: Guards,
  ) {}

  visit(condition: Condition, scope: Scope): void {
    switch (condition.type) {
      case 'flag':
        return this.reads.placeholder(condition.site, scope, { acceptsNull: true });
      case 'comparison':
        return this.comparison(condition, scope);
      case 'not':
        return this.visit(condition.condition, scope);
      case 'all':
      case 'any': {
        // A part is read only if those before it have left the outcome open.
        const assigned = scope.assigned.layer();
        for (const part of condition.conditions) {
          this.visit(part, { ...scope, assigned });
          assigned.assume(this.guards.impliedBy(part, condition.type === 'all'));
        }
      }
    }
  }

  private comparison(comparison: Comparison, scope: Scope): void {
    const { operator, value, operand } = comparison;
    const read = (site: ValueSite) =>
      this.reads.value(site, scope, { acceptsNull: !isOrdering(operator) });
    read(value);
    const suggestion = OPERAND_ADVICE[operator];
    if (suggestion && typeof operand.written === 'string')
      this.reads.placeholder(operand, scope, { suggestion });
    else read(operand);
    checkLiterals(this.check, comparison, (written) => this.guards.referencesIn(written));

    const whenSet = outcomeWhenSet(comparison);
    const [tested, ...others] = this.guards.referencesIn(value.written);
    if (whenSet !== undefined && tested && others.length === 0)
      scope.assigned.provenBy(tested.name, this.guards.of(comparison, whenSet));
  }
}
