const simplify = (name: string): string => name.toLowerCase().replaceAll(/[-_\s]/g, '');

/** Edit distance in which swapping two neighbours counts once. */
function distance(from: string, to: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let row = 1; row <= from.length; row++) {
    const current = [row];
    for (let column = 1; column <= to.length; column++) {
      const replace = previous[column - 1]! + (from[row - 1] === to[column - 1] ? 0 : 1);
      const swapped = from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1];
      const swap = swapped ? older[column - 2]! + 1 : Infinity;
      current.push(Math.min(replace, swap, previous[column]! + 1, current[column - 1]! + 1));
    }
    older = previous;
    previous = current;
  }
  return previous[to.length]!;
}

/** The candidate that `name` most likely misspells, if any is close. */
export function nearestName(
  name: string,
  candidates: Iterable<string>,
  mostEdits?: number,
): string | undefined {
  const wanted = simplify(name.slice(0, 200));
  let nearest: string | undefined;
  let least = (mostEdits ?? Math.max(1, Math.round(wanted.length / 3))) + 1;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - wanted.length) > least + 8) continue;
    const edits = distance(wanted, simplify(candidate));
    if (edits < least) [nearest, least] = [candidate, edits];
  }
  return nearest;
}

const MOST_NAMES_LISTED = 20;

/** What to tell someone who wrote an unknown name: the nearest one, else the ones there are. */
export function suggestName(name: string, candidates: Iterable<string>): string {
  const known = [...candidates];
  const nearest = nearestName(name, known);
  if (nearest !== undefined) return `Did you mean ${JSON.stringify(nearest)}?`;
  if (known.length === 0) return 'There are none.';
  const more = known.length - MOST_NAMES_LISTED;
  return `Known: ${known.slice(0, MOST_NAMES_LISTED).join(', ')}${more > 0 ? ` and ${more} more` : ''}.`;
}
