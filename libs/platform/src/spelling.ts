import editDistance from 'damerau-levenshtein';
import type { Limits } from '../../core/src/index.js';
import { readFlowWith } from '../../core/src/internal.js';

const simplify = (name: string): string => name.toLowerCase().replaceAll(/[-_\s]/g, '');

/** The candidate that `name` most likely misspells, if any is close. */
export function nearestName(
  name: string,
  candidates: Iterable<string>,
  maxEdits?: number,
): string | undefined {
  const wanted = simplify(name.slice(0, 200));
  let nearest: string | undefined;
  let fewestEdits = (maxEdits ?? Math.max(1, Math.round(wanted.length / 3))) + 1;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - wanted.length) > fewestEdits + 8) continue;
    const edits = editDistance(wanted, simplify(candidate)).steps;
    if (edits < fewestEdits) [nearest, fewestEdits] = [candidate, edits];
  }
  return nearest;
}

const MAX_NAMES_LISTED = 20;

/** What to tell someone who wrote an unknown name: the nearest one, else the ones there are. */
export function suggestName(name: string, candidates: Iterable<string>): string {
  const known = [...candidates];
  const nearest = nearestName(name, known);
  if (nearest !== undefined) return `Did you mean ${JSON.stringify(nearest)}?`;
  if (known.length === 0) return 'There are none.';
  const more = known.length - MAX_NAMES_LISTED;
  return `Known: ${known.slice(0, MAX_NAMES_LISTED).join(', ')}${more > 0 ? ` and ${more} more` : ''}.`;
}

/** Checks untrusted data against the flow language, and names the keys that it seems to misspell. */
export const readFlow = (data: unknown, limits: Limits) => readFlowWith(data, limits, nearestName);
