import { SystemException } from '../../core/src/index.js';
import type { DataRecord, FlowDefinition, FlowResult } from '../../core/src/index.js';
import { definitionError, Planner, validateId, validateRecord } from '../../core/src/internal.js';
import type { Plan, Run, RunResult, Settings } from '../../core/src/internal.js';
import { RUN_OPTIONS, type RunOptions } from './engine-options.js';
import { InProcessRun, type RunOwner } from './in-process-run.js';
import { refuseUnknownOptions, requireMethods } from './option-checks.js';
import { startTimer, systemClock } from './timers.js';

type RunEndListener = (run: Run, end: RunResult, startTime: number) => void;

/** Starts in-process runs, and knows which are under way. */
export class Interpreter implements RunOwner {
  readonly planner: Planner;
  private readonly endListeners: RunEndListener[] = [];
  private readonly running = new Set<InProcessRun>();
  private readonly idleWaiters: (() => void)[] = [];
  private closed = false;

  constructor(readonly settings: Settings) {
    this.planner = new Planner(settings);
  }

  execute(definition: FlowDefinition, given: unknown, options: RunOptions): Promise<FlowResult> {
    return new Promise((resolve, reject) => {
      refuseUnknownOptions('execute()', options, RUN_OPTIONS);
      // Copied before anything is awaited, so that the caller may go on to change its object.
      const input = validateRecord('input', given, this.settings);
      const plan = this.planner.plan(definition);
      if (!(plan instanceof Promise)) return this.start(plan, input, options, resolve, reject);
      plan.then((ready) => this.start(ready, input, options, resolve, reject)).catch(reject);
    });
  }

  /** `listener` is told of each run's end before anybody else is. It must not throw. */
  addEndListener(listener: RunEndListener): void {
    this.endListeners.push(listener);
  }

  /** Waits for runs under way, cancels those that outlast the grace, then refuses new ones. */
  async drain(graceMillis: number): Promise<void> {
    await this.idle(graceMillis);
    this.cancelAll();
    await this.idle(this.settings.cancelGraceMillis + graceMillis);
    this.closed = true;
    // A compensation may have started a run of its own in the meantime.
    this.cancelAll();
  }

  onEnd(run: Run, end: RunResult, startTime: number): void {
    for (const listener of this.endListeners) listener(run, end, startTime);
  }

  onRelease(run: InProcessRun): void {
    this.running.delete(run);
    if (this.running.size === 0) while (this.idleWaiters.length > 0) this.idleWaiters.pop()!();
  }

  private cancelAll(): void {
    for (const run of this.running) run.cancel(new Error('The application is shutting down'));
  }

  private start(
    plan: Plan,
    input: DataRecord,
    options: RunOptions,
    resolve: (result: FlowResult) => void,
    reject: (error: unknown) => void,
  ): void {
    const { settings } = this;
    this.requireRunnable(plan);
    plan.root.checkInput?.(input, plan.createMask);
    const { runId, signal, request } = options;
    if (signal) requireMethods('signal', signal, 'addEventListener', 'removeEventListener');
    const id = runId === undefined ? settings.generateRunId() : validateId('runId', runId);
    const attributes = validateRecord('attributes', options.attributes, settings);

    const setup = { id, plan, input, attributes, origin: { request } };
    const run = new InProcessRun(settings, setup, this, resolve, reject);
    this.running.add(run);
    run.start(signal);
  }

  private requireRunnable({ root, durableOnly }: Plan): void {
    const { name } = root.definition;
    if (this.closed) {
      const text = `Flow "${name}" was not started, because the application has shut down`;
      throw new SystemException(text, { code: 'SHUT_DOWN' });
    }
    if (!durableOnly) return;
    throw definitionError(name, {
      code: 'durable-only',
      message: `${durableOnly}, which only a durable run can honour`,
      suggestion: 'Start the flow with FlowRuns.start() rather than execute().',
    });
  }

  /** On the system's clock: a test's manual clock would hold up its own shutdown. */
  private idle(maxMillis: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.running.size === 0) return resolve();
      const cancelTimer = startTimer(systemClock, maxMillis, resolve);
      this.idleWaiters.push(cancelTimer, resolve);
    });
  }
}
