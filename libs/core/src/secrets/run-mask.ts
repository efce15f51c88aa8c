import type { FlowError } from '../errors.js';
import { isBytes, partsOf } from '../values/builtins.js';
import { isRecord, type DataRecord } from '../values/data.js';
import { HEADER, isReference, traitsOf } from '../values/ownership.js';
import { ERROR_FIELD_KEYS, serialize, type Mask } from '../values/serialize.js';
import {
  credentialsIn,
  credentialsInError,
  secretsIn,
  type Credential,
} from './header-credentials.js';
import { errorHoldsHiddenField, holdsHiddenField } from './hidden-field-search.js';
import { RedactedError } from './redacted-error.js';
import { maskContractError } from './refusals.js';
import { MIN_SECRET_LENGTH, Scrubber } from './scrubber.js';

export interface SecretKeys {
  /** The `sensitive` keys, and the keys that their values are taken from. */
  readonly sources: ReadonlySet<string>;
  /** Those, and every key that a mapping copies one of them to. */
  readonly hidden: ReadonlySet<string>;
}

const NO_KEYS: SecretKeys = { sources: new Set(), hidden: new Set() };
const MAX_DEPTH = 500;
/** What a field counts for in a search, besides its text. */
const CHARACTERS_PER_FIELD = 8;

/**
 * Collects the secret values of one run, to mask them by key and wherever they occur in text: what
 * its `sensitive` keys hold, and the credentials in HTTP headers. It also keeps hidden fields, such
 * as those under `@Exclude`, from serializers that walk fields.
 */
export class RunMask implements Mask {
  private readonly scrubber = new Scrubber();
  /** Credentials that are too short to be scrubbed from text, each as `name:value`. */
  private readonly shortCredentials = new Set<string>();
  /** Other secrets that are too short for that. Kept only if one can reach an error's code. */
  private readonly shortSecrets = new Set<string>();
  // Steps pass the same objects along, so each is searched for secrets only once.
  private readonly seen = new WeakSet<object>();
  private readonly seenAsSecret = new WeakSet<object>();
  private readonly seenForHeaders = new WeakSet<object>();
  private readonly redactedCopies = new WeakMap<object, RedactedError>();
  /** Knows the credentials that were first met in the request of an error. */
  private requestsOnly: RunMask | undefined;
  private hasHiddenFields = false;

  constructor(private readonly keys = NO_KEYS) {}

  get hiddenKeys(): ReadonlySet<string> {
    return this.keys.hidden;
  }

  /** The secret values that it has collected so far. */
  get secrets(): readonly string[] {
    return [...this.scrubber.added];
  }

  get isEmpty(): boolean {
    return !this.hasSecrets && !this.hasHiddenFields;
  }

  private get hasSecrets(): boolean {
    return this.keys.hidden.size + this.scrubber.added.size + this.shortCredentials.size > 0;
  }

  hides(key: string, value?: unknown): boolean {
    if (this.keys.hidden.has(key)) return true;
    if (this.shortCredentials.size === 0) return false;
    return (Array.isArray(value) ? (value as unknown[]) : [value]).some(
      (each) => isText(each) && this.shortCredentials.has(`${key}:${each}`),
    );
  }

  scrub(text: string): string {
    return this.scrubber.scrub(text);
  }

  /** Clients act on codes, so a secret such as "declined" counts only as it is spelt. */
  isConstant(code: unknown): boolean {
    if (typeof code !== 'string' || !/^[A-Z_]+$/.test(code)) return false;
    for (const each of this.shortSecrets) if (code.includes(each)) return false;
    return !this.scrubber.isIn(code) || !this.secrets.some((each) => code.includes(each.trim()));
  }

  collectSecrets(value: unknown): void {
    if (this.keys.sources.size > 0) this.collectByKey(value, false, 0);
    if (!(traitsOf(value) & HEADER)) return;
    this.addCredentials(credentialsIn(value, this.seenForHeaders));
    this.hasHiddenFields ||= holdsHiddenField(value);
  }

  mayHoldSecret(root: unknown, maxCharacters: number): boolean {
    if (root === null) return false;
    if (this.hasHiddenFields && holdsHiddenField(root)) return true;
    if (!this.hasSecrets) return false;
    // A set is also a queue, in which a shared part comes up once.
    const queue = new Set<object>();
    let characters = 0;
    const isSecret = (value: unknown): boolean => {
      if (isText(value)) {
        const text = String(value);
        return (characters += text.length) > maxCharacters || this.scrubber.isIn(text);
      }
      if (Object(value) === value) queue.add(value as object);
      return false;
    };
    if (isSecret(root)) return true;
    for (const value of queue) {
      // It may change at any time, and a serializer would walk into it.
      if (isReference(value)) return true;
      // `partsOf` is a generator, and several times slower.
      const parts = isRecord(value) ? Object.entries(value) : isBytes(value) ? [] : partsOf(value);
      for (const [key, part] of parts) {
        if ((characters += CHARACTERS_PER_FIELD) > maxCharacters || isSecret(part)) return true;
        if (typeof key !== 'string') continue;
        if (isSecret(key) || (part !== null && part !== undefined && this.hides(key, part)))
          return true;
      }
    }
    return false;
  }

  redact<Failure extends FlowError>(error: Failure): Failure {
    let redacted = this.redactedCopies.get(error);
    if (redacted) redacted.refresh();
    else {
      const shown = serialize(error) as DataRecord;
      const changes = {
        ...this.collectFromError(error, shown),
        ...maskContractError(error, shown, this),
      };
      if (!this.hasSecrets && !errorHoldsHiddenField(error)) return error;
      redacted = new RedactedError(error, this, changes);
      this.redactedCopies.set(redacted.copy, redacted);
    }
    return redacted.copy as Failure;
  }

  private collectByKey(value: unknown, secret: boolean, depth: number): void {
    if (typeof value !== 'object' || value === null) {
      if (secret && isText(value)) this.addSecret(String(value));
      return;
    }
    const seen = secret ? this.seenAsSecret : this.seen;
    if (seen.has(value) || isBytes(value) || isReference(value) || depth > MAX_DEPTH) return;
    seen.add(value);
    for (const [key, part] of partsOf(value)) {
      this.collectByKey(part, secret || this.keys.sources.has(key as string), depth + 1);
    }
  }

  private addSecret(secret: string): void {
    if (secret.length >= MIN_SECRET_LENGTH) this.scrubber.add(secret);
    else if (secret !== '' && this.hides(ERROR_FIELD_KEYS.errorCode)) this.shortSecrets.add(secret);
  }

  private addCredentials(credentials: readonly Credential[]): void {
    for (const credential of credentials) {
      const { name, value } = credential;
      if (value.length < MIN_SECRET_LENGTH) this.shortCredentials.add(`${name}:${value}`);
      for (const secret of secretsIn(credential)) this.scrubber.add(secret);
    }
  }

  /** Gives the `details` that the error's copy must have, if its own will not do. */
  private collectFromError(error: FlowError, { details, errors, cause }: DataRecord): DataRecord {
    this.collectSecrets([details, errors, cause]);
    if (this.hides(ERROR_FIELD_KEYS.errorDetails)) this.collectSecrets({ errorDetails: details });
    const credentials = credentialsInError(error).filter((each) =>
      secretsIn(each).some((secret) => !this.scrubber.added.has(secret)),
    );
    if (credentials.length > 0) (this.requestsOnly ??= new RunMask()).addCredentials(credentials);
    this.addCredentials(credentials);
    // A store keeps an error's details but not its request. Whoever reads the run from there could
    // not tell that what the details repeat is a credential.
    const mask = this.requestsOnly;
    return mask?.mayHoldSecret(details, Infinity) ? { details: serialize(details, mask) } : {};
  }
}

const isText = (value: unknown): value is string | number | bigint =>
  typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint';
