// A hidden field is one that steps and mappings can read, but that `serialize` leaves out.

/** Names the fields of a class's instance that must not be shown. */
export type FieldExcluder = (instance: object) => readonly string[];

// Both stay undefined in an app that hides nothing, so that copying a record costs no look-up.
let marks: WeakMap<object, readonly string[]> | undefined;
let excluder: FieldExcluder | undefined;

/**
 * Holds for the whole process, as do the decorators that it reads. It cannot be an engine's option:
 * an error shows the instances in its `details` without any engine.
 */
export function setFieldExcluder(given: FieldExcluder): void {
  excluder = given;
}

export function excludedFieldsOf(instance: object): readonly string[] | undefined {
  return excluder?.(instance);
}

export const canHideFields = (): boolean => marks !== undefined || excluder !== undefined;

export function hiddenFieldsOf(record: object): readonly string[] | undefined {
  return marks?.get(record);
}

export function hideFields<Target extends object>(
  record: Target,
  keys: readonly string[] | undefined,
): Target {
  if (keys !== undefined && keys.length > 0) (marks ??= new WeakMap()).set(record, keys);
  return record;
}
