import { inspect } from 'node:util';
import { INSPECT, isBytes, isReference, partsOf, SERIALIZE } from '../../../core/src/internal.js';
import { tagOf, type Serializer } from '../../../core/src/internal.js';
import type { DataRecord, FlowError } from '../../../core/src/index.js';
import { messageOf, serialize, type CompiledFlow, type Mask } from '../../../core/src/internal.js';
import { Scrubber } from './scrubber.js';
import { findSecretKeys, type SecretKeys } from './secret-keys.js';

/** Gives a factory of masks, one for each run. All output is masked by `serialize`, which asks it. */
export function compileMask(flows: readonly CompiledFlow[]): () => RunMask {
  const keys = findSecretKeys(flows);
  return () => new RunMask(keys);
}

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
    const { stack, details, cause } = original as DataRecord;
    this.collectSecrets(serialize(details));

    const copy = Object.setPrototypeOf(new Error(), Object.getPrototypeOf(original)) as Error;
    const define = (key: string | symbol, value: unknown) => {
      const enumerable = ENUMERABLE_ERROR_KEYS.has(key) && value !== undefined;
      Object.defineProperty(copy, key, { value, enumerable, writable: true, configurable: true });
    };
    // Not enumerable, because loggers print an error's enumerable fields without calling `toJSON`.
    for (const key of Reflect.ownKeys(original)) define(key, Reflect.get(original, key));
    define('name', (original as Error).name);
    define('message', this.scrub(messageOf(original)));
    define('stack', this.scrub(String(stack)));
    if (cause !== undefined) {
      define('cause', depth < MAX_CAUSES ? this.redactedCopy(cause, depth + 1) : undefined);
    }
    define(SERIALIZE, (serializer: Serializer) => serializer.serializeError(copy, this));
    define('toJSON', () => serialize(copy));
    define(INSPECT, () => {
      const { name: _name, message: _message, ...fields } = serialize(copy) as DataRecord;
      return `${this.scrub(String(copy.stack))} ${inspect(fields, { depth: 6 })}`;
    });
    this.redactedCopies.add(copy);
    return copy;
  }
}
