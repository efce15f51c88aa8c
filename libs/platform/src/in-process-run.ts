import type { FlowResult } from '../../core/src/index.js';
import { announceEnd, InProcessJournal, Run, startRun } from '../../core/src/internal.js';
import { toException } from '../../core/src/internal.js';
import type { RunResult, RunSetup, Settings } from '../../core/src/internal.js';

export interface RunOwner {
  /** Called before `FlowEnd` is emitted and the run's promise settles. */
  onEnd(run: Run, end: RunResult, startTime: number): void;
  /** Called last, also after a crash. */
  onRelease(run: InProcessRun): void;
}

/** One call of `execute()`, from its first event to the settling of its promise. */
export class InProcessRun {
  private readonly journal: InProcessJournal;
  private readonly run: Run;
  private readonly startTime: number;
  private stopWatchingSignal: (() => void) | undefined = undefined;

  constructor(
    settings: Settings,
    { id, plan, input, attributes, origin }: Omit<RunSetup, 'values' | 'crash'>,
    private readonly owner: RunOwner,
    private readonly resolve: (result: FlowResult) => void,
    private readonly reject: (error: unknown) => void,
  ) {
    const crash = (error: unknown) => {
      this.release();
      reject(error);
    };
    const setup = { id, plan, input, attributes, origin, values: settings, crash };
    this.journal = new InProcessJournal(settings, setup);
    this.run = new Run(settings, setup, this.journal);
    this.startTime = settings.clock.now();
  }

  start(signal: AbortSignal | undefined): void {
    const { run } = this;
    if (signal) this.watch(signal);
    run.events.emit('FlowStart', this.startTime, undefined, { input: run.input });
    startRun(run, (end) => this.finish(end));
  }

  cancel(reason: unknown): void {
    this.journal.performer.cancelFromOutside(() => this.run.cancel(reason));
  }

  private watch(signal: AbortSignal): void {
    const onAbort = () => this.cancel(signal.reason);
    if (signal.aborted) return onAbort();
    signal.addEventListener('abort', onAbort);
    this.stopWatchingSignal = () => signal.removeEventListener('abort', onAbort);
  }

  private finish(end: RunResult): void {
    const { run, startTime } = this;
    const { result, failure } = end;
    this.owner.onEnd(run, end, startTime);
    announceEnd(run, end, startTime);
    if (failure) this.reject(toException(result, failure));
    else this.resolve(result);
    this.release();
  }

  private release(): void {
    this.stopWatchingSignal?.();
    this.journal.performer.close();
    this.owner.onRelease(this);
  }
}
