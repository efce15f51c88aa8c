/** Which alternative of each enclosing race some work belongs to, outermost first. It breaks ties. */
export type Rank = readonly number[];

/** Negative if `one` is written first. */
export function compareRanks(one: Rank, other: Rank): number {
  for (let level = 0; level < one.length || level < other.length; level++) {
    const difference = (one[level] ?? 0) - (other[level] ?? 0);
    if (difference !== 0) return difference;
  }
  return 0;
}
