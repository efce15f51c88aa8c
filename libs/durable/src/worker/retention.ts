import type { Services } from '../services.js';
import { PeriodicTask } from './periodic-task.js';

const POLLS_PER_PRUNE = 5;
const MAX_RUNS_PER_PRUNE = 500;

/** The task that deletes the runs and generations that are past `retentionMillis`. */
export function retentionTask(
  { store, settings, engine }: Services,
  pollMillis: number,
): PeriodicTask | undefined {
  const { retentionMillis, onError } = settings;
  if (retentionMillis === undefined) return undefined;
  let limit = MAX_RUNS_PER_PRUNE;
  const prune = async () => {
    const asked = limit;
    // For the case of a failure: long runs may be too much to delete within the store's timeout,
    // and the same batch would then fail for ever.
    limit = Math.ceil(asked / 10);
    const before = engine.clock.now() - retentionMillis;
    const pruned = Math.max(
      await store.pruneGenerations(before, asked),
      await store.prune(before, asked),
    );
    limit = Math.min(asked + Math.ceil(asked / 10), MAX_RUNS_PER_PRUNE);
    if (pruned === asked) task.runNow();
  };
  const task = new PeriodicTask(prune, pollMillis * POLLS_PER_PRUNE, onError);
  return task;
}
