import type { StepCall } from '../contracts.js';
import type { DataRecord } from '../values/data.js';
import { lend } from '../values/lend.js';
import type { Leaf } from './leaf.js';
import { ORIGIN, type RunOrigin } from './origin.js';
import type { Run } from './run.js';
import { sha256 } from './sha256.js';

/**
 * A version 8 UUID. Payment providers hold these keys, so the recipe must never change: a run
 * that is resumed by a later release has to send the same ones.
 */
export function idempotencyKey(run: Run, path: string, undo: boolean, refusals: number): string {
  const hex = sha256(JSON.stringify([run.flowName, run.id, path, undo ? 'undo' : 'do', refusals]));
  const variant = '89ab'[Number.parseInt(hex[16]!, 16) & 3]!;
  const groups = [hex.slice(0, 8), hex.slice(8, 12), `8${hex.slice(13, 16)}`];
  return [...groups, variant + hex.slice(17, 20), hex.slice(20, 32)].join('-');
}

export class Call implements StepCall {
  declare readonly runId: string;
  declare readonly flowName: string;
  declare readonly stepName: string;
  declare readonly path: string;
  declare readonly attempt: number;
  declare readonly undoes: string | undefined;
  declare readonly attributes: DataRecord;
  declare readonly signal: AbortSignal;
  declare readonly idempotencyKey: string;
  readonly #run: Run;
  readonly #refusals: number;
  #controller: AbortController | undefined;
  #key: string | undefined;

  // Both are costly and often unused, hence lazy. They are own properties so that `{ ...call }`
  // keeps them: a key that went missing in a spread could charge a card twice.
  static readonly #signal: PropertyDescriptor = {
    enumerable: true,
    get(this: Call) {
      return (this.#controller ??= new AbortController()).signal;
    },
  };
  static readonly #idempotencyKey: PropertyDescriptor = {
    enumerable: true,
    get(this: Call) {
      const undo = this.undoes !== undefined;
      return (this.#key ??= idempotencyKey(this.#run, this.path, undo, this.#refusals));
    },
  };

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
    this.attributes = lend(run.attributes, run.values);
    Object.defineProperty(this, 'signal', Call.#signal);
    Object.defineProperty(this, 'idempotencyKey', Call.#idempotencyKey);
  }

  get [ORIGIN](): RunOrigin {
    return this.#run.origin;
  }

  static abort(call: Call, reason: Error): void {
    (call.#controller ??= new AbortController()).abort(reason);
  }
}
