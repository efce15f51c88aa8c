import type { HeldPlace, Place, RunLimit } from '../contracts/limit-store.js';

/** The places of some keys as a read has found them, and those that are about to be taken. */
export class Places {
  private readonly byKey = new Map<string, Map<number, string>>();

  constructor(held: readonly HeldPlace[]) {
    for (const { key, number, runId } of held) this.of(key).set(number, runId);
  }

  /** The limits under which the run has no place yet. */
  missing(runId: string, limits: readonly RunLimit[]): RunLimit[] {
    return limits.filter(({ key }) => ![...this.of(key).values()].includes(runId));
  }

  isFull({ key, limit }: RunLimit): boolean {
    return this.of(key).size >= limit;
  }

  /** The number is below the limit, so the store's refusal of a number in use keeps the limit. */
  take(runId: string, { key }: RunLimit): Place {
    const taken = this.of(key);
    let number = 0;
    while (taken.has(number)) number++;
    taken.set(number, runId);
    return { key, number };
  }

  private of(key: string): Map<number, string> {
    if (!this.byKey.has(key)) this.byKey.set(key, new Map());
    return this.byKey.get(key)!;
  }
}
