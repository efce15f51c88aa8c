import type { Services } from '../services.js';
import { PeriodicTask } from './periodic-task.js';

const POLLS_PER_PRUNE = 5;
const MAX_RUNS_PER_PRUNE = 500;

/** The task that deletes the runs that are past `retentionMillis`. */
export function retentionTask(
  { store, settings, engine }: Services,
  pollMillis: number,
): PeriodicTask | undefined {
  const { retentionMillis, onError } = settings;
  if (retentionMillis === undefined) return undefined;
  const prune = async () => {
    const pruned = await store.prune(engine.clock.now() - retentionMillis, MAX_RUNS_PER_PRUNE);
    if (pruned === MAX_RUNS_PER_PRUNE) task.runNow();
  };
  const task = new PeriodicTask(prune, pollMillis * POLLS_PER_PRUNE, onError);
  return task;
}
