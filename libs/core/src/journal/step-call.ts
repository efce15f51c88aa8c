import type { OperationCall, Transaction } from '../contracts.js';
import { ORIGIN, type RunOrigin } from '../engine/origin.js';
import type { RunSetup } from '../engine/run.js';
import type { DataRecord } from '../values/data.js';
import { defensiveCopy } from '../values/defensive-copy.js';
import { EMPTY } from '../values/ownership.js';
import type { IdempotencyKeys } from './idempotency-keys.js';
import type { AttemptRequest, CallWork } from './requests.js';

// Without the members of `OperationCall`, because programs send a spread of a call on as plain data.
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

/** The attempt that a call belongs to. */
export interface CallOwner {
  readonly lastProgress: unknown;
  record(transaction: Transaction, output: unknown): Promise<void>;
  saveProgress(progress: unknown): Promise<void>;
}

/** An operation's second argument. */
export class Call implements OperationCall {
  readonly runId: string;
  readonly flowName: string;
  readonly stepName: string;
  readonly path: string;
  readonly attempt: number;
  readonly undoes: string | undefined;
  readonly attributes: DataRecord;
  readonly #owner: CallOwner;
  readonly #origin: RunOrigin;
  readonly #keys: IdempotencyKeys;
  readonly #businessErrors: number;
  #controller: AbortController | undefined;
  #key: string | undefined;

  constructor(
    run: RunSetup,
    keys: IdempotencyKeys,
    request: AttemptRequest,
    work: CallWork,
    owner: CallOwner,
  ) {
    const undone = work.businessErrorsOfUndone;
    this.#owner = owner;
    this.#origin = run.origin;
    this.#keys = keys;
    this.#businessErrors = work.businessErrors;
    this.runId = run.id;
    this.flowName = run.plan.root.name;
    this.stepName = request.stepName;
    this.path = request.path;
    this.attempt = request.attempt;
    this.undoes = undone === undefined ? undefined : keys.keyOf(request.path, 'do', undone);
    this.attributes = run.attributes === EMPTY ? EMPTY : defensiveCopy(run.attributes, run.values);
  }

  // These are costly to make, and often unused.
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get idempotencyKey(): string {
    const direction = this.undoes === undefined ? 'do' : 'undo';
    return (this.#key ??= this.#keys.keyOf(this.path, direction, this.#businessErrors));
  }

  get recordIn(): OperationCall['recordIn'] {
    return (transaction, output) => this.#owner.record(transaction, output).then(() => output);
  }

  get progress(): OperationCall['progress'] {
    return (value) => this.#owner.saveProgress(value);
  }

  get lastProgress(): unknown {
    return this.#owner.lastProgress;
  }

  get [ORIGIN](): RunOrigin {
    return this.#origin;
  }

  /** What the operation gets. */
  view(): OperationCall {
    return new Proxy(this, AS_OWN_FIELDS);
  }

  abort(reason: Error): void {
    (this.#controller ??= new AbortController()).abort(reason);
  }
}
