import { hash } from 'node:crypto';

/** A smaller part is written out each time. Its reference would save little. */
export const MIN_SHARED_SIZE = 512;
const ID_LENGTH = 27;
/** Strings have no identity to look up, but one that is passed on is usually a recent one. */
const RECENT_STRINGS = 16;

export const idOf = (json: string): string => hash('sha256', json, 'base64url').slice(0, ID_LENGTH);

/**
 * The large parts of values that one run has stored, by the hash of their stored text. The input or
 * record that first holds a part defines it, and later ones refer to it. A part is so stored once,
 * and is in memory once when the run is read back.
 */
export class SharedParts {
  readonly #values = new Map<string, unknown>();
  readonly #ids = new WeakMap<object, string>();
  readonly #recentStrings: { readonly text: string; readonly id: string }[] = [];

  has(id: string): boolean {
    return this.#values.has(id);
  }

  get(id: string): unknown {
    return this.#values.get(id);
  }

  /** The id of a value that has been met before. It saves writing and hashing the value again. */
  find(value: object | string): string | undefined {
    const id =
      typeof value === 'string'
        ? this.#recentStrings.find(({ text }) => text === value)?.id
        : this.#ids.get(value);
    return id !== undefined && this.#values.has(id) ? id : undefined;
  }

  add(id: string, value: object | string): void {
    if (!this.#values.has(id)) this.#values.set(id, value);
    if (typeof value !== 'string') this.#ids.set(value, id);
    else if (this.#recentStrings.unshift({ text: value, id }) > RECENT_STRINGS) {
      this.#recentStrings.pop();
    }
  }

  /** For parts whose definitions were not stored after all. */
  forget(ids: Iterable<string>): void {
    for (const id of ids) this.#values.delete(id);
  }
}
