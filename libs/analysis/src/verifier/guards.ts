import type { StepEvaluator } from '../../../core/src/index.js';

/**
 * A `when` or `unless` that has let a step run, such as `+${paid}@3`: a sign (`-` for `unless`),
 * the condition, and the version of each name that it reads. Equal guards hold on the same paths.
 */
export type Guard = string;

/** The guard that holds exactly when this one does not. */
export const opposite = (guard: Guard): Guard => (guard[0] === '+' ? '-' : '+') + guard.slice(1);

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

  /** For steps with a context of their own, whose writes nothing else sees. */
  isolated<Result>(visit: () => Result): Result {
    this.versions.push(new Map());
    const result = visit();
    this.versions.pop();
    return result;
  }

  /** `undefined` for a condition that lets every run through. */
  of(key: 'when' | 'unless', condition: unknown): Guard | undefined {
    if (condition === (key === 'when')) return undefined;
    const text = (typeof condition === 'string' ? condition : JSON.stringify(condition))
      .replace(/^\$\{\s+/, '${')
      .replace(/(?<=\S)\s+\}$/, '}');
    return `${key === 'when' ? '+' : '-'}${text}@${this.versionsIn(condition).join()}`;
  }

  private versionsIn(condition: unknown): number[] {
    try {
      const references = this.evaluator.references!(condition, 'input');
      return references.map(({ name }) =>
        Math.max(...this.versions.map((context) => context.get(name) ?? 0)),
      );
    } catch {
      // A malformed placeholder is reported by the check of its reads.
      return [];
    }
  }
}
