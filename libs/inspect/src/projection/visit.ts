import type { FlowError } from '../../../core/src/index.js';
import type { PathState } from './path-state.js';
import type { Attempt } from './timeline.js';

/** How far a run got in a step, or in several. */
export interface Visit {
  /** `stopped` is from outside, as by a cancellation. `open` has not ended. */
  readonly result: 'succeeded' | 'skipped' | 'exited' | 'failed' | 'stopped' | 'open';
  /** What it failed with or was stopped by, if the trace shows that. */
  readonly error?: FlowError | null;
  /** The steps that it reached. */
  readonly paths: readonly PathState[];
  /** Its attempt that ended last, not counting compensations. */
  readonly last: Attempt | undefined;
}

export const hasEndedBadly = ({ result }: Visit): boolean =>
  result === 'failed' || result === 'stopped';

/** The steps whose errors are still on their way out. */
export const failuresIn = ({ paths }: Visit): PathState[] =>
  paths.filter(({ state, isSettled }) => state === 'failed' && !isSettled);
