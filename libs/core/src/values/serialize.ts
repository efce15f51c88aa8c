import type { FlowError } from '../errors.js';
import { isBytes, viewBytes, type Bytes } from './builtins.js';
import { classNameOf, isRecord, setKey, tagOf, type DataRecord } from './data.js';
import { errorFields, isError, UNREADABLE } from './error-fields.js';
import { excludedFieldsOf, hiddenFieldsOf } from './hidden-fields.js';
import { isReference } from './ownership.js';

/** Knows one run's secrets. */
export interface Mask {
  /** Whether it would mask nothing. */
  readonly isEmpty: boolean;
  /** Whether what this key holds is secret. Without `value`: whether it always is. */
  hides(key: string, value?: unknown): boolean;
  /** Learns the secret values in a record that enters the run. */
  collectSecrets(record: unknown): void;
  /** Replaces the secret values that were noticed. */
  scrub(text: string): string;
  /** Whether an error's `code` is a constant such as `CARD_DECLINED`, which quotes no secret. */
  isConstant(code: unknown): boolean;
  /** Whether anything in it would be masked. It says yes rather than read past `maxCharacters`. */
  mayHoldSecret(value: unknown, maxCharacters: number): boolean;
  /** A stand-in of the same class that gives no secret away when it is printed. */
  redact<Failure extends FlowError>(error: Failure): Failure;
}

export const MASKED = '[masked]';
export const TOO_LARGE = '[too large to show]';
export const INSPECT = Symbol.for('nodejs.util.inspect.custom');
export const SERIALIZE = Symbol.for('bareflow.show');

// Parts that a run shares are written out each time, and a string cannot pass about 500 million.
const MAX_CHARACTERS = 64_000_000;
const MAX_LEVELS = 500;
const ERROR_CLASS_NAME = /^[A-Z][A-Za-z]*(Error|Exception)$/;
// Objects that link to each other can be reached by more paths than could ever be written out.
const CYCLES_BEFORE_SHOWING_ONCE = 100;
const CYCLE = '[cycle]';

/** A part of a run that knows how to show itself, and does so to JSON and `util.inspect`. */
export abstract class Serializable {
  /** @internal */
  abstract [SERIALIZE](serializer: Serializer, mask?: Mask): unknown;

  toJSON(): unknown {
    return serialize(this);
  }

  /** @internal */
  [INSPECT](): unknown {
    return serialize(this);
  }
}

/** A copy of anything that `JSON.stringify` accepts, with secrets masked. Never throws. */
export function serialize(value: unknown, mask?: Mask): unknown {
  return new Serializer().serialize(value, mask);
}

export class Serializer {
  /** About how many characters of values have been shown. */
  size = 0;
  /** Whether it has left out a hidden field. */
  hasHiddenField = false;
  private cycles = 0;
  /** Objects that were shown and lead to a cycle. */
  private cyclic: Set<object> | undefined;

  /** `ancestors` are the objects that the value is inside of. */
  constructor(private readonly ancestors: object[] = []) {}

  serialize(value: unknown, mask: Mask | undefined): unknown {
    // Depth counts because JSON may be indented.
    this.size += 8 + this.ancestors.length + (typeof value === 'string' ? value.length : 0);
    if (this.size > MAX_CHARACTERS && value !== null && !isSerializable(value)) return TOO_LARGE;
    if (typeof value === 'string') return mask ? mask.scrub(value) : value;
    // Only a whole match, as a time or an amount can hold a short secret's digits by chance.
    if (typeof value === 'number') return mask?.scrub(String(value)) === MASKED ? MASKED : value;
    if (typeof value === 'bigint') return this.serialize(String(value), mask);
    if (typeof value === 'function' || typeof value === 'symbol') return `[${typeof value}]`;
    if (typeof value !== 'object' || value === null) return value;
    const isCycle = this.ancestors.includes(value) || this.cyclic?.has(value);
    if (isCycle || this.ancestors.length > MAX_LEVELS) {
      this.cycles++;
      return isCycle ? CYCLE : TOO_LARGE;
    }

    const { cycles } = this;
    this.ancestors.push(value);
    try {
      return this.serializeObject(value, mask);
    } catch {
      return UNREADABLE;
    } finally {
      this.ancestors.pop();
      if (this.cycles > cycles) this.leaveCyclic(value);
    }
  }

  private leaveCyclic(value: object): void {
    // Each value of a run or an error counts afresh, so that it looks the same in every place.
    if (this.ancestors.every((each) => isError(each) || isSerializable(each))) {
      this.cycles = 0;
      this.cyclic = undefined;
    } else if (this.cycles > CYCLES_BEFORE_SHOWING_ONCE) (this.cyclic ??= new Set()).add(value);
  }

  /** Shows an error by its fields, whatever else its class would make of it. */
  serializeError(error: object, mask: Mask | undefined): DataRecord {
    const fields = Object.entries(errorFields(error));
    // In any letter case, a secret such as "system" would be found in `SystemException`.
    const isFixed = (key: string, field: unknown) =>
      key === 'name'
        ? ERROR_CLASS_NAME.test(field as string)
        : key === 'code' && mask?.isConstant(field);
    return Object.fromEntries(
      fields.map(([key, field]) => [
        key,
        mask && hidesErrorField(mask, key, field)
          ? MASKED
          : this.serialize(field, isFixed(key, field) ? undefined : mask),
      ]),
    );
  }

  private serializeObject(value: object, mask: Mask | undefined): unknown {
    if (isReference(value)) return `[by reference: ${classNameOf(value)}]`;
    if (SERIALIZE in value) return (value as Serializable)[SERIALIZE](this, mask);
    if (isBytes(value)) {
      return value.byteLength > MAX_CHARACTERS
        ? TOO_LARGE
        : this.serialize(toBase64(value), undefined);
    }
    if (isError(value)) return this.serializeError(value, mask);
    const tag = tagOf(value);
    if (tag === 'Array' || tag === 'Set')
      return this.serializeItems(value as Iterable<unknown>, mask);
    if (tag === 'Map') {
      const pairs = [...(value as Map<unknown, unknown>)];
      if (pairs.every(([key]) => typeof key === 'string')) {
        return this.serializeFields(pairs as [string, unknown][], mask);
      }
      return pairs.map(([key, item]) => [
        this.serialize(key, mask),
        this.serializeField(key, item, mask),
      ]);
    }
    const json = (value as { toJSON?: unknown }).toJSON;
    const plain: unknown = typeof json === 'function' ? json.call(value) : value;
    const hidden = isRecord(value) ? hiddenFieldsOf(value) : excludedFieldsOf(value);
    if (hidden?.length) this.hasHiddenField = true;
    if (plain !== value && !(hidden?.length && isRecord(plain))) return this.serialize(plain, mask);
    const fields = Object.entries(plain as object);
    return this.serializeFields(
      hidden ? fields.filter(([key]) => !hidden.includes(key)) : fields,
      mask,
    );
  }

  private serializeItems(items: Iterable<unknown>, mask: Mask | undefined): unknown[] {
    const shown: unknown[] = [];
    for (const item of items) {
      if (this.size > MAX_CHARACTERS) {
        shown.push(TOO_LARGE);
        break;
      }
      shown.push(this.serialize(item, mask));
    }
    return shown;
  }

  private serializeFields(fields: [string, unknown][], mask: Mask | undefined): DataRecord {
    const shown = {};
    for (const [key, field] of fields) {
      this.size += key.length;
      setKey(shown, mask ? mask.scrub(key) : key, this.serializeField(key, field, mask));
    }
    return shown;
  }

  private serializeField(key: unknown, value: unknown, mask: Mask | undefined): unknown {
    return typeof key === 'string' && mask?.hides(key, value)
      ? MASKED
      : this.serialize(value, mask);
  }
}

/** What a mask hides, among its keys, if the `code` or the `details` of any error may be a secret. */
export const ERROR_FIELD_KEYS = { errorCode: '[error code]', errorDetails: '[error details]' };

export function hidesErrorField(mask: Mask, key: string, value: unknown): boolean {
  if (key === 'details') return mask.hides(ERROR_FIELD_KEYS.errorDetails);
  return key === 'code' && mask.hides(ERROR_FIELD_KEYS.errorCode) && !mask.isConstant(value);
}

function isSerializable(value: unknown): boolean {
  try {
    return value instanceof Serializable;
  } catch {
    // A revoked proxy throws at any question.
    return false;
  }
}

function toBase64(bytes: Bytes): string {
  const view = viewBytes(bytes);
  let binary = '';
  for (let start = 0; start < view.length; start += 8192) {
    binary += String.fromCharCode(...view.subarray(start, start + 8192));
  }
  return btoa(binary);
}
