import type { FlowError } from '../errors.js';
import { isBytes, viewBytes, type Bytes } from './builtins.js';
import { classNameOf, setKey, tagOf, type DataRecord } from './data.js';
import { isReference } from './ownership.js';

/** Knows one run's secrets. */
export interface Mask {
  /** Whether a value under this key is secret. */
  hides(key: string): boolean;
  /** Learns the secret values in a record that enters the run. */
  notice(record: unknown): void;
  /** Replaces the secret values that were noticed. */
  scrub(text: string): string;
  /** A stand-in of the same class that gives no secret away when it is printed. */
  conceal<Failure extends FlowError>(error: Failure): Failure;
}

export const MASKED = '[masked]';
export const TOO_LARGE = '[too large to show]';
export const INSPECT = Symbol.for('nodejs.util.inspect.custom');
export const SHOW = Symbol.for('bareflow.show');

// Parts that a run shares are written out each time, and a string cannot pass about 500 million.
const MOST_CHARACTERS = 64_000_000;
const MOST_LEVELS = 500;

/** A part of a run that knows how to show itself, and does so to JSON and `util.inspect`. */
export abstract class Showable {
  /** @internal */
  abstract [SHOW](display: Display): unknown;

  toJSON(): unknown {
    return show(this);
  }

  /** @internal */
  [INSPECT](): unknown {
    return show(this);
  }
}

/** A copy of anything that `JSON.stringify` accepts, with secrets masked. Never throws. */
export function show(value: unknown, mask?: Mask): unknown {
  return new Display().show(value, mask);
}

export class Display {
  /** About how many characters of values have been shown. */
  size = 0;
  private readonly ancestors: object[] = [];

  show(value: unknown, mask: Mask | undefined): unknown {
    // Depth counts because JSON may be indented.
    this.size += 8 + this.ancestors.length + (typeof value === 'string' ? value.length : 0);
    if (this.size > MOST_CHARACTERS && value !== null && !isShowable(value)) return TOO_LARGE;
    if (typeof value === 'string') return mask ? mask.scrub(value) : value;
    // Only a whole match, as a time or an amount can hold a short secret's digits by chance.
    if (typeof value === 'number') return mask?.scrub(String(value)) === MASKED ? MASKED : value;
    if (typeof value === 'bigint') return this.show(String(value), mask);
    if (typeof value === 'function' || typeof value === 'symbol') return `[${typeof value}]`;
    if (typeof value !== 'object' || value === null) return value;
    if (this.ancestors.includes(value)) return '[cycle]';
    if (this.ancestors.length > MOST_LEVELS) return TOO_LARGE;

    this.ancestors.push(value);
    try {
      return this.showObject(value, mask);
    } catch {
      return '[unreadable]';
    } finally {
      this.ancestors.pop();
    }
  }

  /** Shows an error by its fields, whatever else its class would make of it. */
  showError(error: object, mask: Mask | undefined): DataRecord {
    const { name, kind, message, code, details, cause } = error as DataRecord;
    const fields = Object.entries({ name, kind, message, code, details, cause });
    const present = fields.filter(([, field]) => field !== undefined);
    return Object.fromEntries(present.map(([key, field]) => [key, this.show(field, mask)]));
  }

  private showObject(value: object, mask: Mask | undefined): unknown {
    if (isReference(value)) return `[by reference: ${classNameOf(value)}]`;
    if (SHOW in value) return (value as Showable)[SHOW](this);
    if (isBytes(value)) {
      return value.byteLength > MOST_CHARACTERS ? TOO_LARGE : this.show(toBase64(value), undefined);
    }
    const tag = tagOf(value);
    if (tag === 'Error' || value instanceof Error) return this.showError(value, mask);
    if (tag === 'Array' || tag === 'Set') return this.showItems(value as Iterable<unknown>, mask);
    if (tag === 'Map') {
      const pairs = [...(value as Map<unknown, unknown>)];
      if (pairs.every(([key]) => typeof key === 'string')) {
        return this.showFields(pairs as [string, unknown][], mask);
      }
      return pairs.map(([key, item]) => [this.show(key, mask), this.showUnder(key, item, mask)]);
    }
    const json = (value as { toJSON?: unknown }).toJSON;
    const plain: unknown = typeof json === 'function' ? json.call(value) : value;
    return plain === value ? this.showFields(Object.entries(value), mask) : this.show(plain, mask);
  }

  private showItems(items: Iterable<unknown>, mask: Mask | undefined): unknown[] {
    const shown: unknown[] = [];
    for (const item of items) {
      if (this.size > MOST_CHARACTERS) {
        shown.push(TOO_LARGE);
        break;
      }
      shown.push(this.show(item, mask));
    }
    return shown;
  }

  private showFields(fields: [string, unknown][], mask: Mask | undefined): DataRecord {
    const shown = {};
    for (const [key, field] of fields) {
      this.size += key.length;
      setKey(shown, mask ? mask.scrub(key) : key, this.showUnder(key, field, mask));
    }
    return shown;
  }

  private showUnder(key: unknown, value: unknown, mask: Mask | undefined): unknown {
    return typeof key === 'string' && mask?.hides(key) ? MASKED : this.show(value, mask);
  }
}

function isShowable(value: unknown): boolean {
  try {
    return value instanceof Showable;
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
