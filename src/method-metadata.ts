export type MethodKey = string | symbol;

/**
 * What a method decorator records. It is kept on the prototype under the method's key, not on the
 * function, so a decorator that replaces the function loses nothing, whichever comes first.
 */
export class MethodMetadata<Entry> {
  readonly #metadataKey: string;

  constructor(private readonly decorator: string) {
    this.#metadataKey = `bareflow:${decorator}`;
  }

  add(target: object, key: MethodKey, entry: Entry): void {
    if (typeof target === 'function' || key === undefined) {
      throw new TypeError(
        `@${this.decorator} belongs on an instance method, not on a class or a static member`,
      );
    }
    const own = this.#own(target) ?? new Map<MethodKey, Entry[]>();
    own.set(key, [...(own.get(key) ?? []), entry]);
    Reflect.defineMetadata(this.#metadataKey, own, target);
  }

  /** Includes inherited entries, except where a subclass decorates the same method again. */
  of(prototype: object | null | undefined): [MethodKey, Entry][] {
    const found = new Map<MethodKey, Entry[]>();
    for (let each = prototype; each; each = Reflect.getPrototypeOf(each)) {
      for (const [key, entries] of this.#own(each) ?? []) {
        if (!found.has(key)) found.set(key, entries);
      }
    }
    return [...found].flatMap(([key, entries]) =>
      entries.map((entry): [MethodKey, Entry] => [key, entry]),
    );
  }

  #own(prototype: object): Map<MethodKey, Entry[]> | undefined {
    return Reflect.getOwnMetadata(this.#metadataKey, prototype);
  }
}
