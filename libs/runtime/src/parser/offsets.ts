import type { Problem } from '../../../core/src/internal.js';

/** The offsets at which one entry of a map or list is written. */
export interface EntryOffsets {
  readonly key: number;
  readonly value: number;
}

/** For each parsed map and list, the offsets of its entries. */
export type OffsetTable = WeakMap<object, Map<string | number, EntryOffsets>>;

/** Gives the offset in the text that a problem points to. */
export type Locator = (problem: Problem) => number;

/** For a path that does not exist, such as that of a missing key, it gives the nearest ancestor. */
export function createLocator(data: unknown, start: number, offsets: OffsetTable): Locator {
  return ({ at, inKey }) => {
    let entry: EntryOffsets = { key: start, value: start };
    let parent = data;
    for (const key of at) {
      const next = offsets.get(parent as object)?.get(key);
      if (!next) break;
      entry = next;
      parent = (parent as Record<string | number, unknown>)[key];
    }
    return inKey ? entry.key : entry.value;
  };
}
