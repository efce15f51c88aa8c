import { startRun, type Run, type RunResult } from '../../../core/src/internal.js';
import type { ReplayJournal } from './replay-journal.js';

/** Finishes one open request, expires a deadline or cancels the run. */
export type Move = () => void;

/** Says what happens next in a replayed run. */
export interface Scheduler {
  /** Whether anything went wrong in the run. If not, the order of events is of no consequence. */
  readonly troubled: boolean;
  /** Gives `undefined` when the recording takes the run no further. */
  nextMove(): Move | undefined;
}

export function play(run: Run, journal: ReplayJournal, scheduler: Scheduler): RunResult {
  const ends: RunResult[] = [];
  run.events.muted = true;
  startRun(run, (end) => ends.push(end));
  while (ends.length === 0) {
    const move = scheduler.nextMove();
    move?.();
    const isStuck = !move && !journal.endUnrecorded();
    if (isStuck) {
      journal.close();
      run.cancel();
    }
    journal.endStoppedRequests();
    if (isStuck && ends.length === 0) throw new Error('The replayed run did not come to an end');
  }
  return ends[0]!;
}
