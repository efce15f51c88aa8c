import { isRecord } from './data.js';
import { findMarker, frozenCopy, type ValuePolicy } from './frozen-copy.js';
import { Serializer } from './serialize.js';

/**
 * Keeps of a part of an error just what is shown of it, so that it looks the same when it is read
 * back from a store, and a nested error's request is left out. `chain` holds the enclosing errors.
 */
export function shownCopy(value: unknown, policy: ValuePolicy, chain: readonly object[]): unknown {
  const shown = new Serializer([...chain]).serialize(value, undefined);
  return keepShown(frozenCopy(value, policy), shown);
}

/** Data comes from the copy, which has the real types. */
function keepShown(copy: unknown, shown: unknown): unknown {
  if (Array.isArray(copy) && Array.isArray(shown)) {
    return shown.map((item, index) => keepShown(copy[index], item));
  }
  if (isRecord(copy) && isRecord(shown)) {
    const fields = Object.entries(shown).map(([key, field]) => [
      key,
      Object.hasOwn(copy, key) ? keepShown(copy[key], field) : field,
    ]);
    return Object.fromEntries(fields);
  }
  return findMarker(copy) ? shown : copy;
}
