import type { Mask } from '../values/serialize.js';

/**
 * Leaves these fields to be read by name alone. They become getters of a prototype, as a class's
 * would be: a field that is merely not enumerable is still found by `Object.getOwnPropertyNames`,
 * which is how many loggers walk an error.
 */
export function hideFromEnumeration(target: object, keys: readonly (string | symbol)[]): void {
  if (keys.length === 0) return;
  const prototype = Object.create(Object.getPrototypeOf(target) as object) as object;
  for (const key of keys) {
    let value: unknown = Reflect.get(target, key);
    Reflect.deleteProperty(target, key);
    Object.defineProperty(prototype, key, {
      get: () => value,
      set(this: object, next: unknown) {
        if (Object.isFrozen(this))
          throw new TypeError(`Cannot assign to read only property '${String(key)}'`);
        value = next;
      },
    });
  }
  Object.setPrototypeOf(target, prototype);
}

/** Each step and event is searched, so a value of more characters than this is taken for secret. */
export const MAX_SEARCHED_PER_STEP = 16_000;

/** Those of `keys` whose values a serializer that walks fields must not get. */
export function fieldsWithSecrets(
  target: object,
  keys: readonly string[],
  mask: Mask,
  maxCharacters = Infinity,
): string[] {
  return keys.filter(
    (key) =>
      Object.hasOwn(target, key) && mask.mayHoldSecret(Reflect.get(target, key), maxCharacters),
  );
}
