import { hash } from 'node:crypto';

const FIRST_RENEWAL = 16;
/** By then the pool replaces each connection, and its plans with it, at least as often. */
const LAST_RENEWAL = 1024;
const QUIET_MILLIS = 10_000;

interface Usage {
  readonly prefix: string;
  version: number;
  /** Since the start, or since the last quiet time. */
  uses: number;
  usedAt: number;
}

/**
 * Names prepared statements. One that was planned for a table of a few rows scans it, and keeps that
 * plan while a burst of runs makes the table large. So a statement gets a new name, and with it a new
 * plan, each time that the number of its uses has doubled.
 */
export class StatementNames {
  readonly #usages = new Map<string, Usage>();

  /** `mark` gives the text that the server gets for a statement. */
  constructor(private readonly mark: (sql: string) => string) {}

  nameOf(kind: string, sql: string, now: number): string {
    let usage = this.#usages.get(sql);
    if (!usage) {
      // Behind a pooler, a name may reach what another version of bareflow has prepared under it.
      const prefix = `bareflow_${kind}_${hash('sha256', this.mark(sql)).slice(0, 12)}`;
      this.#usages.set(sql, (usage = { prefix, version: 0, uses: 0, usedAt: now }));
    }
    const uses = (usage.uses = now - usage.usedAt > QUIET_MILLIS ? 1 : usage.uses + 1);
    usage.usedAt = now;
    const isPowerOfTwo = (uses & (uses - 1)) === 0;
    if (isPowerOfTwo && uses >= FIRST_RENEWAL && uses <= LAST_RENEWAL) usage.version++;
    return `${usage.prefix}_${usage.version}`;
  }
}
