import type { ContextView } from '../contracts.js';
import { ContextVersion } from '../trace/context-version.js';
import { setKey, type DataRecord } from '../values/data.js';
import { hiddenFieldsOf, hideFields } from '../values/hidden-fields.js';
import { EMPTY, NOT_OWNED, seal, traitsOf } from '../values/ownership.js';

const unchanging = (record: DataRecord): DataRecord =>
  traitsOf(record) === NOT_OWNED ? Object.freeze({ ...record }) : record;

const NOTHING_YET = new ContextVersion(EMPTY, undefined);

/** A run's flat map of values. Only the engine writes to it. */
export class ExecutionContext implements ContextView {
  #written = new Map<string, unknown>();
  #parent: ExecutionContext | undefined;
  #version: ContextVersion;
  #view: ContextView | undefined;
  /** The hidden fields of a run's input stay hidden as keys of its context. */
  readonly #hidden: readonly string[] | undefined;

  constructor(initial: DataRecord = EMPTY) {
    this.#version =
      initial === EMPTY ? NOTHING_YET : new ContextVersion(unchanging(initial), undefined);
    this.#hidden = hiddenFieldsOf(initial);
    this.#write(initial);
  }

  get(key: string): unknown {
    const value = this.#written.get(key);
    if (value !== undefined || !this.#parent || this.#written.has(key)) return value;
    return this.#parent.get(key);
  }

  contains(key: string): boolean {
    return this.#written.has(key) || (this.#parent?.contains(key) ?? false);
  }

  /** Overwrites the keys of `changes`. */
  merge(changes: DataRecord): void {
    this.mergeOwned(unchanging(changes));
  }

  /** @internal */
  mergeOwned(changes: DataRecord): void {
    if (changes === EMPTY) return;
    this.#version = new ContextVersion(changes, this.#version);
    this.#write(changes);
  }

  snapshot(): DataRecord {
    return this.#parent ? this.#version.snapshot() : this.writes();
  }

  view(): ContextView {
    return (this.#view ??= new ReadOnlyView(this));
  }

  /** @internal */
  get version(): ContextVersion {
    return this.#version;
  }

  /**
   * A copy for a branch or an item, at no cost: it reads through to this context, which stands
   * still until its block has ended.
   * @internal
   */
  fork(): ExecutionContext {
    const fork = new ExecutionContext();
    fork.#parent = this;
    fork.#version = this.#version;
    return fork;
  }

  /**
   * What a fork has written; for any other context, all that it holds.
   * @internal
   */
  writes(): DataRecord {
    const record = {};
    for (const [key, value] of this.#written) setKey(record, key, value);
    return seal(hideFields(record, this.#hidden));
  }

  #write(changes: DataRecord): void {
    for (const key in changes) {
      if (Object.prototype.hasOwnProperty.call(changes, key)) this.#written.set(key, changes[key]);
    }
  }
}

class ReadOnlyView implements ContextView {
  readonly #context: ExecutionContext;

  constructor(context: ExecutionContext) {
    this.#context = context;
  }

  get(key: string): unknown {
    return this.#context.get(key);
  }

  contains(key: string): boolean {
    return this.#context.contains(key);
  }

  snapshot(): DataRecord {
    return this.#context.snapshot();
  }
}
