import type { RunProjector } from './contracts/run-projector.js';
import type { StoredRun } from './contracts/run-store.js';
import { runError } from './errors.js';
import type { JournalRecord } from './journal/records.js';
import type { Services } from './services.js';

// A retry deletes nothing. It appends one record, which changes how the earlier ones are replayed,
// and queues the run again.

const notRetryable = (run: StoredRun, why: string) => runError('NOT_RETRYABLE', run.id, why);

export async function retryRun(
  services: Services,
  projector: RunProjector,
  run: StoredRun,
): Promise<void> {
  const at = services.interpreter.settings.clock.now();
  const plan = await projector.planRetry(run);
  if ('refusal' in plan) throw notRetryable(run, plan.refusal);
  await reopen(services, run, plan.lastSeq + 1, { kind: 'retry', at, setAside: plan.setAside });
}

export async function retryCompensations(
  services: Services,
  projector: RunProjector,
  run: StoredRun,
): Promise<void> {
  const plan = await projector.planCompensationRetry(run);
  if ('refusal' in plan) throw notRetryable(run, plan.refusal);
  const at = services.interpreter.settings.clock.now();
  await reopen(services, run, plan.lastSeq + 1, { kind: 'retryCompensation', at });
}

async function reopen(
  { store, codec, dispatcher }: Services,
  run: StoredRun,
  seq: number,
  record: JournalRecord & { at: number },
): Promise<void> {
  if (!(await store.reopen(run, seq, codec.encodeRecord(run.id, seq, record), record.at))) {
    throw notRetryable(
      run,
      'changed while it was being retried: somebody else may have retried it',
    );
  }
  dispatcher.offer([{ id: run.id, epoch: run.epoch + 1 }]);
}
