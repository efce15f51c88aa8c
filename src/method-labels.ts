export type MethodKey = string | symbol;

/**
 * Labels on methods. They are kept on the prototype under the method's key rather than on the
 * function, so a decorator that replaces the function loses nothing, whichever comes first.
 */
export class MethodLabels<Label> {
  readonly #metadataKey: string;

  constructor(private readonly decorator: string) {
    this.#metadataKey = `bareflow:${decorator}`;
  }

  add(target: object, key: MethodKey, label: Label): void {
    if (typeof target === 'function' || key === undefined) {
      throw new TypeError(
        `@${this.decorator} belongs on an instance method, not on a class or a static member`,
      );
    }
    const own = this.#own(target) ?? new Map<MethodKey, Label[]>();
    own.set(key, [...(own.get(key) ?? []), label]);
    Reflect.defineMetadata(this.#metadataKey, own, target);
  }

  /** Inherited labels too, except where a subclass labels the same method anew. */
  of(prototype: object | null | undefined): [MethodKey, Label][] {
    const found = new Map<MethodKey, Label[]>();
    for (let each = prototype; each; each = Reflect.getPrototypeOf(each)) {
      for (const [key, labels] of this.#own(each) ?? []) {
        if (!found.has(key)) found.set(key, labels);
      }
    }
    return [...found].flatMap(([key, labels]) =>
      labels.map((label): [MethodKey, Label] => [key, label]),
    );
  }

  #own(prototype: object): Map<MethodKey, Label[]> | undefined {
    return Reflect.getOwnMetadata(this.#metadataKey, prototype);
  }
}
