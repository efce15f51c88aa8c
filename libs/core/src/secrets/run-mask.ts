import type { FlowError } from '../errors.js';
import { isBytes, partsOf } from '../values/builtins.js';
import { tagOf, type DataRecord } from '../values/data.js';
import { errorFields, readField } from '../values/error-fields.js';
import { isReference } from '../values/ownership.js';
import { INSPECT, serialize, SERIALIZE, type Mask, type Serializer } from '../values/serialize.js';
import { Scrubber } from './scrubber.js';

export interface SecretKeys {
  /** The `sensitive` keys, and the keys that their values are taken from. */
  readonly sources: ReadonlySet<string>;
  /** Those, and every key that a mapping copies one of them to. */
  readonly hidden: ReadonlySet<string>;
}

type Inspect = (value: unknown, options: object) => string;

const MAX_DEPTH = 500;
const MAX_CAUSES = 20;
const ENUMERABLE_ERROR_KEYS = new Set<string | symbol>(['kind', 'code']);

/** Collects the secret values of one run, to mask them by key and wherever they occur in text. */
export class RunMask implements Mask {
  private readonly scrubber = new Scrubber();
  // Steps pass the same objects along, so each is searched for secrets only once.
  private readonly seen = new WeakSet<object>();
  private readonly seenAsSecret = new WeakSet<object>();
  private readonly redactedCopies = new WeakSet<object>();

  constructor(private readonly keys: SecretKeys) {}

  get hiddenKeys(): ReadonlySet<string> {
    return this.keys.hidden;
  }

  /** The secret values that it has collected so far. */
  get secrets(): readonly string[] {
    return this.scrubber.added;
  }

  hides(key: string): boolean {
    return this.keys.hidden.has(key);
  }

  scrub(text: string): string {
    return this.scrubber.scrub(text);
  }

  collectSecrets(value: unknown, secret = false, depth = 0): void {
    if (typeof value !== 'object' || value === null) {
      const canAppearInText = ['string', 'number', 'bigint'].includes(typeof value);
      if (secret && canAppearInText) this.scrubber.add(String(value));
      return;
    }
    const seen = secret ? this.seenAsSecret : this.seen;
    if (seen.has(value) || isBytes(value) || isReference(value) || depth > MAX_DEPTH) return;
    seen.add(value);
    for (const [key, part] of partsOf(value)) {
      this.collectSecrets(part, secret || this.keys.sources.has(key as string), depth + 1);
    }
  }

  redact<Failure extends FlowError>(error: Failure): Failure {
    return this.redactedCopy(error, 0) as Failure;
  }

  /** The user's own error is left as it is. Code can still read the real `details` of the copy. */
  private redactedCopy(original: unknown, depth: number): unknown {
    if (typeof original !== 'object' || original === null || tagOf(original) !== 'Error') {
      return serialize(original, this);
    }
    if (this.redactedCopies.has(original)) return original;
    const { name, message, details, errors, cause } = errorFields(original);
    const stack = readField(original, 'stack');
    this.collectSecrets(serialize([details, errors]));

    const copy = Object.setPrototypeOf(new Error(), Object.getPrototypeOf(original)) as Error;
    const define = (key: string | symbol, value: unknown) => {
      const enumerable = ENUMERABLE_ERROR_KEYS.has(key) && value !== undefined;
      Object.defineProperty(copy, key, { value, enumerable, writable: true, configurable: true });
    };
    // Not enumerable, because loggers print an error's enumerable fields without calling `toJSON`.
    for (const key of Reflect.ownKeys(original)) define(key, readField(original, key));
    define('name', name);
    define('message', this.scrub(message as string));
    define('stack', this.scrub(String(stack)));
    if (cause !== undefined) {
      define('cause', depth < MAX_CAUSES ? this.redactedCopy(cause, depth + 1) : undefined);
    }
    define(SERIALIZE, (serializer: Serializer) => serializer.serializeError(copy, this));
    define('toJSON', () => serialize(copy));
    define(
      INSPECT,
      (_depth: number, _options: object, inspect: Inspect = (it) => JSON.stringify(it)) => {
        const { name: _name, message: _message, ...fields } = serialize(copy) as DataRecord;
        return `${this.scrub(String(copy.stack))} ${inspect(fields, { depth: 6 })}`;
      },
    );
    this.redactedCopies.add(copy);
    return copy;
  }
}
