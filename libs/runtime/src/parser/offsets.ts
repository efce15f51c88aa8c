import type { Problem } from '../../../core/src/internal.js';

/** The offsets at which one entry of a map or list is written. */
export interface EntryOffsets {
  readonly key: number;
  readonly value: number;
}

/** For each parsed map and list, the places of its entries. */
export type OffsetTable = WeakMap<object, Map<string | number, EntryOffsets>>;

export type Locator = (problem: Problem) => number;

/** A path that leaves the data gives the last place that it reached. */
export function createLocator(data: unknown, start: number, places: OffsetTable): Locator {
  return ({ at, inKey }) => {
    let place: EntryOffsets = { key: start, value: start };
    let holder = data;
    for (const key of at) {
      const next = places.get(holder as object)?.get(key);
      if (!next) break;
      place = next;
      holder = (holder as Record<string | number, unknown>)[key];
    }
    return inKey ? place.key : place.value;
  };
}
