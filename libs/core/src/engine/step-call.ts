import type { StepCall } from '../contracts.js';
import type { DataRecord } from '../values/data.js';
import { defensiveCopy } from '../values/defensive-copy.js';
import { EMPTY } from '../values/ownership.js';
import type { Leaf } from './leaf.js';
import { ORIGIN, type RunOrigin } from './origin.js';
import type { Run } from './run.js';

/**
 * A version 8 UUID. Payment providers hold these keys, so the recipe must never change: a run
 * that is resumed by a later release has to send the same ones.
 */
export function idempotencyKey(run: Run, path: string, undo: boolean, refusals: number): string {
  const hex = run.settings.platform.sha256(
    JSON.stringify([run.flowName, run.id, path, undo ? 'undo' : 'do', refusals]),
  );
  const variant = '89ab'[Number.parseInt(hex[16]!, 16) & 3]!;
  const groups = [hex.slice(0, 8), hex.slice(8, 12), `8${hex.slice(13, 16)}`];
  return [...groups, variant + hex.slice(17, 20), hex.slice(20, 32)].join('-');
}

const LAZY_KEYS: readonly (string | symbol)[] = ['signal', 'idempotencyKey'];

/**
 * The two lazy fields have to be own properties, so that `{ ...call }` keeps them: a key that went
 * missing in a spread could charge a card twice. A proxy does that at a tenth of the cost of
 * defining them on each call.
 */
const AS_OWN_FIELDS: ProxyHandler<Call> = {
  get: (call, key) => call[key as keyof Call],
  set: () => false,
  ownKeys: (call) => [...Reflect.ownKeys(call), ...LAZY_KEYS],
  getOwnPropertyDescriptor: (call, key) =>
    LAZY_KEYS.includes(key)
      ? { get: () => call[key as keyof Call], enumerable: true, configurable: true }
      : Reflect.getOwnPropertyDescriptor(call, key),
};

export class Call implements StepCall {
  declare readonly runId: string;
  declare readonly flowName: string;
  declare readonly stepName: string;
  declare readonly path: string;
  declare readonly attempt: number;
  declare readonly undoes: string | undefined;
  declare readonly attributes: DataRecord;
  readonly #run: Run;
  readonly #refusals: number;
  #controller: AbortController | undefined;
  #key: string | undefined;

  constructor(leaf: Leaf) {
    const { run } = leaf.frame;
    this.#run = run;
    this.#refusals = leaf.refusals;
    this.runId = run.id;
    this.flowName = run.flowName;
    this.stepName = leaf.stepName;
    this.path = leaf.path;
    this.attempt = leaf.attempt;
    this.undoes = leaf.undoes;
    this.attributes = run.attributes === EMPTY ? EMPTY : defensiveCopy(run.attributes, run.values);
  }

  // Both are costly to make, and often unused.
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get idempotencyKey(): string {
    const undo = this.undoes !== undefined;
    return (this.#key ??= idempotencyKey(this.#run, this.path, undo, this.#refusals));
  }

  get [ORIGIN](): RunOrigin {
    return this.#run.origin;
  }

  /** What the operation gets. */
  view(): StepCall {
    return new Proxy(this, AS_OWN_FIELDS);
  }

  abort(reason: Error): void {
    (this.#controller ??= new AbortController()).abort(reason);
  }
}
