import { hasEnded, type StoredRun } from './contracts/run-store.js';
import { runError } from './errors.js';
import { isEffectRecord, effectKey, type JournalRecord } from './journal/records.js';
import { readHistory, replay, type Services } from './services.js';

const refuse = (run: StoredRun, why: string) => runError('NOT_RETRYABLE', run.id, why);

async function reopen(
  { store, codec, dispatcher }: Services,
  run: StoredRun,
  journalLength: number,
  record: JournalRecord & { at: number },
): Promise<void> {
  const seq = journalLength + 1;
  if (!(await store.reopen(run, seq, codec.encodeRecord(run.id, seq, record), record.at))) {
    throw refuse(run, 'changed while it was being retried: somebody else may have retried it');
  }
  dispatcher.offer([{ id: run.id, epoch: run.epoch + 1 }]);
}

/** Sets aside the records that made the run fail, so that the next walk goes past them. */
export async function retryRun(services: Services, run: StoredRun): Promise<void> {
  const at = services.interpreter.settings.clock.now();
  if (run.archived) throw refuse(run, 'was made with execute(), so it cannot be continued');
  if (run.status === 'parked') {
    const { length } = await services.store.journal(run.id);
    return reopen(services, run, length, { kind: 'retry', at, setAside: [] });
  }
  if (run.status !== 'failed') {
    throw refuse(run, `is ${run.status}, and only a failed or parked run can be retried`);
  }
  if (run.cancelRequested) throw refuse(run, 'was asked to cancel, so it cannot be continued');

  const history = await readHistory(services, run);
  const { runResult: conclusion, journal } = await replay(services, history);
  if (!conclusion?.failure || conclusion.undone || journal.undoRounds > 0) {
    throw refuse(run, 'has begun to undo its calls, so it cannot be continued. Start a new run');
  }
  const keys = new Set(conclusion.failure.effects.map(effectKey));
  const setAside = history.records.flatMap((record, index) => {
    if (!isEffectRecord(record)) return [];
    // With the failure out of the way, such a deadline would find its flow under way and end it.
    if (journal.idleDeadlines.has(record)) return [index + 1];
    if (!keys.has(effectKey(record))) return [];
    if (record.outcome?.effect !== 'returned') return [index + 1];
    throw refuse(
      run,
      `failed because step "${record.path}" returned a value that could not be used. That call ` +
        'has had its effect, so it is not made again',
    );
  });
  return reopen(services, run, history.records.length, { kind: 'retry', at, setAside });
}

export async function retryCompensations(services: Services, run: StoredRun): Promise<void> {
  if (run.archived) throw refuse(run, 'was made with execute(), so it cannot be continued');
  if (!hasEnded(run.status)) throw refuse(run, `is ${run.status}: wait for it to end`);
  const history = await readHistory(services, run);
  const { runResult: conclusion } = await replay(services, history);
  if (!conclusion?.result.compensationErrors.length) {
    throw refuse(run, 'has no compensation that failed');
  }
  const at = services.interpreter.settings.clock.now();
  return reopen(services, run, history.records.length, { kind: 'retryCompensation', at });
}
