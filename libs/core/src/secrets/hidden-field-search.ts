import { isBytes, partsOf } from '../values/builtins.js';
import { canHideFields, hiddenFieldsOf } from '../values/hidden-fields.js';
import { HEADER, isReference, traitsOf } from '../values/ownership.js';
import { Serializer } from '../values/serialize.js';

/** Whether a value of a run has a hidden field at any depth. */
export function holdsHiddenField(root: unknown): boolean {
  if (!canHideFields()) return false;
  const queue = new Set([root]);
  for (const value of queue) {
    if (typeof value !== 'object' || value === null) continue;
    if (hiddenFieldsOf(value)) return true;
    // `NOT_OWNED` has every flag set.
    if (!(traitsOf(value) & HEADER) || isBytes(value) || isReference(value)) continue;
    try {
      for (const [, part] of partsOf(value)) queue.add(part);
    } catch {
      // What cannot be read here cannot be shown either.
    }
  }
  return false;
}

/** An error holds the app's own objects, which only the serializer knows how to read safely. */
export function errorHoldsHiddenField(error: object): boolean {
  if (!canHideFields()) return false;
  const serializer = new Serializer();
  serializer.serialize(error, undefined);
  return serializer.hasHiddenField;
}
