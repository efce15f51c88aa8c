import type { StepEvaluator } from '../../../core/src/index.js';

/** The guard that holds exactly when this one does not. */
export const opposite = (guard: string): string => (guard[0] === '+' ? '-' : '+') + guard.slice(1);

/** Names conditions, so that two get the same guard only if they must have the same value. */
export class Guards {
  private readonly scopes = [new Map<string, number>()];
  private changes = 0;

  constructor(private readonly evaluator: StepEvaluator) {}

  /** A condition on one of these names may have another value from here on. */
  changed(names: Iterable<string>): void {
    for (const name of names) this.scopes.at(-1)!.set(name, ++this.changes);
  }

  /** For steps with a context of their own, whose changes nothing else sees. */
  apart<Result>(walk: () => Result): Result {
    this.scopes.push(new Map());
    const result = walk();
    this.scopes.pop();
    return result;
  }

  /** `undefined` for a condition that lets every run through. */
  of(key: 'when' | 'unless', condition: string | boolean): string | undefined {
    if (condition === (key === 'when')) return undefined;
    const text = String(condition)
      .replace(/^\$\{\s+/, '${')
      .replace(/(?<=\S)\s+\}$/, '}');
    return `${key === 'when' ? '+' : '-'}${text}@${this.versionsIn(condition).join()}`;
  }

  private versionsIn(condition: string | boolean): number[] {
    try {
      const references = this.evaluator.references!(condition, 'input');
      return references.map(({ name }) =>
        Math.max(...this.scopes.map((scope) => scope.get(name) ?? 0)),
      );
    } catch {
      // It is reported where it is read.
      return [];
    }
  }
}
