import type { DataRecord } from '../values/data.js';
import { errorFields, isError, readField } from '../values/error-fields.js';
import { hidesErrorField, INSPECT, serialize, SERIALIZE } from '../values/serialize.js';
import type { Mask, Serializer } from '../values/serialize.js';
import { hideFromEnumeration } from './enumeration.js';

const MAX_CAUSES = 20;
const MAX_COPIES = 200;

/** The copy has these as its own, in a form that is safe to print. */
const SHOWN_KEYS = new Set<string | symbol>([
  'name',
  'message',
  'stack',
  'kind',
  'code',
  'cause',
  'errors',
  'toJSON',
  SERIALIZE,
  INSPECT,
]);

type Inspect = (value: unknown, options: object) => string;

/** A copy of an error that gives no secret away when it is printed. The original is left as it is. */
export class RedactedError {
  readonly copy: Error;
  private readonly message: string;
  private readonly stack: string;
  private readonly inner: RedactedError[] = [];

  /** `changes` are fields that the copy has in place of the original's. */
  constructor(
    original: object,
    private readonly mask: Mask,
    changes: DataRecord = {},
    private readonly depth = 0,
    private readonly made = { count: 0 },
  ) {
    made.count++;
    this.copy = Object.setPrototypeOf(new Error(), Object.getPrototypeOf(original)) as Error;
    const { name, kind, message, code, details, errors, cause } = {
      ...errorFields(original),
      ...changes,
    };
    this.message = String(message);
    this.stack = String(changes.stack ?? readField(original, 'stack'));

    const { copy } = this;
    const fields = Reflect.ownKeys(original).filter((key) => !SHOWN_KEYS.has(key));
    for (const key of fields) this.define(key, readField(original, key));
    this.define('details', details);
    hideFromEnumeration(copy, [...new Set([...fields, 'details'])]);

    // Loggers read these by name.
    this.define('name', name);
    if (kind !== undefined) this.define('kind', kind, true);
    const hidesCode = SERIALIZE in original && !Object.hasOwn(original, 'code');
    if (code !== undefined && !hidesCode) this.define('code', code, true);
    if (cause !== undefined) this.define('cause', this.redactInner(cause));
    if (Array.isArray(errors) && errors.some(isError)) {
      this.define(
        'errors',
        errors.map((each) => this.redactInner(each)),
      );
    } else if (errors !== undefined) this.define('errors', serialize(errors, mask));

    // The error of an inner run has secrets that only that run's mask knows.
    const show =
      SERIALIZE in original
        ? (serializer: Serializer) => serializer.serialize(serialize(original), mask)
        : (serializer: Serializer) => serializer.serializeError(copy, mask);
    this.define(SERIALIZE, show);
    this.define('toJSON', () => serialize(copy));
    this.define(INSPECT, (_depth: number, _options: object, inspect?: Inspect) => {
      const { name: _name, message: _message, ...shown } = serialize(copy) as DataRecord;
      const text = inspect ? inspect(shown, { depth: 6 }) : JSON.stringify(shown);
      return `${mask.scrub(String(copy.stack))} ${text}`;
    });
    this.scrubOwnText();
  }

  /** Scrubs it again, because the run may have met more secrets since. */
  refresh(): void {
    this.scrubOwnText();
    for (const each of this.inner) each.refresh();
  }

  private scrubOwnText(): void {
    const { copy, mask } = this;
    // A listener may have frozen it.
    if (!Object.isExtensible(copy)) return;
    this.define('message', mask.scrub(this.message));
    this.define('stack', mask.scrub(this.stack));
    const code = Object.hasOwn(copy, 'code') ? readField(copy, 'code') : null;
    if (code === null || mask.isConstant(code)) return;
    if (hidesErrorField(mask, 'code', code) || mask.mayHoldSecret(code, Infinity))
      hideFromEnumeration(copy, ['code']);
  }

  private redactInner(value: unknown): unknown {
    if (this.depth >= MAX_CAUSES || this.made.count >= MAX_COPIES) return undefined;
    if (!isError(value)) return serialize(value, this.mask);
    const inner = new RedactedError(value, this.mask, {}, this.depth + 1, this.made);
    this.inner.push(inner);
    return inner.copy;
  }

  private define(key: string | symbol, value: unknown, enumerable = false): void {
    Object.defineProperty(this.copy, key, {
      value,
      enumerable,
      writable: true,
      configurable: true,
    });
  }
}
