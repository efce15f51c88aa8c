import { StepExecutionException, type FlowError } from '../errors.js';
import { limitMessage } from '../limits.js';
import type { ValuePolicy } from '../values/frozen-copy.js';
import type { DataRecord } from '../values/data.js';
import type { Mask } from '../values/serialize.js';
import type { Undo } from './compensation.js';
import { Emitter } from './emitter.js';
import type { Journal } from './journal.js';
import type { Settings } from './settings.js';
import type { RunOrigin } from './origin.js';
import type { Plan } from './plan.js';
import { CancellationScope } from './scope.js';

export interface RunSetup {
  readonly id: string;
  readonly plan: Plan;
  readonly input: DataRecord;
  readonly attributes: DataRecord;
  readonly origin: RunOrigin;
  readonly journal: Journal;
  readonly values: ValuePolicy;
  /** Gets an error that escaped the interpreter, which is a bug. */
  readonly crash: (error: unknown) => void;
}

/** What all the parts of one run share. */
export class Run {
  readonly id: string;
  readonly flowName: string;
  readonly plan: Plan;
  readonly input: DataRecord;
  readonly attributes: DataRecord;
  readonly origin: RunOrigin;
  readonly journal: Journal;
  readonly values: ValuePolicy;
  readonly crash: (error: unknown) => void;
  readonly mask: Mask | undefined;
  readonly events = new Emitter(this);
  readonly scope = new CancellationScope();
  /** Calls that the run has given up on but that are still running. */
  stragglers: Set<Promise<unknown>> | undefined;
  failedUndos: Undo[] = [];
  cancelledBy: FlowError | undefined;
  /** When the run was cancelled or ran out of time. */
  abortedAt: number | undefined;
  private entries = 0;
  private deferred: (() => void)[] | undefined;
  private wake!: () => void;

  constructor(
    readonly settings: Settings,
    setup: RunSetup,
  ) {
    this.id = setup.id;
    this.flowName = setup.plan.root.definition.name;
    this.plan = setup.plan;
    this.input = setup.input;
    this.attributes = setup.attributes;
    this.origin = setup.origin;
    this.journal = setup.journal;
    this.values = setup.values;
    this.crash = setup.crash;
    this.mask = setup.plan.createMask?.();
    this.mask?.collectSecrets(setup.input);
    void new Promise<void>((resolve) => (this.wake = resolve)).then(() => {
      const actions = this.deferred!;
      this.deferred = undefined;
      for (const action of actions) action();
    });
  }

  cancel(reason?: unknown): void {
    if (this.scope.abortedBy) return;
    const options = { code: 'CANCELLED', cause: reason };
    this.cancelledBy = this.redact(new StepExecutionException('The run was cancelled', options));
    this.deferred = [];
    this.abort(this.cancelledBy);
    this.wake();
  }

  /**
   * `cancel` is called in somebody else's async context. What follows from it, compensations
   * above all, has to run in the run's own, which only a reaction set up at its start still has.
   */
  inOwnContext(action: () => void): void {
    if (this.deferred) this.deferred.push(action);
    else action();
  }

  abort(reason: FlowError): void {
    this.abortedAt ??= this.settings.clock.now();
    this.scope.abort(reason);
  }

  /** Makes room for one more trace entry, or ends the run. */
  admitEntry(): boolean {
    const { limits } = this.settings;
    if (++this.entries <= limits.maxTraceEntries) return true;
    const message = limitMessage('The run has too many trace entries', 'maxTraceEntries', limits);
    this.abort(new StepExecutionException(message, { code: 'TRACE_LIMIT' }));
    return false;
  }

  redact<Failure extends FlowError>(error: Failure): Failure {
    return this.mask ? this.mask.redact(error) : error;
  }
}
