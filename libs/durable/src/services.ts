import type { Interpreter } from '../../platform/src/internal.js';
import type { DataRecord } from '../../core/src/index.js';
import type { Codec } from './codec/codec.js';
import type { RunDispatcher } from './contracts/run-dispatcher.js';
import type { RunStore, StoredRun } from './contracts/run-store.js';
import type { Definitions } from './definitions.js';
import { Playback, type RunHistory } from './journal/playback.js';
import type { DurableSettings } from './options.js';

/** What the parts of the durable library share. */
export interface Services {
  readonly settings: DurableSettings;
  readonly interpreter: Interpreter;
  readonly store: RunStore;
  readonly dispatcher: RunDispatcher;
  readonly codec: Codec;
  readonly definitions: Definitions;
}

export function attributesOf({ codec }: Services, run: Pick<StoredRun, 'id' | 'attributes'>) {
  return codec.decode(run.id, 'attributes', run.attributes).attributes as DataRecord;
}

/** `isFirstClaim` says that no worker has had the run, so that its journal need not be read. */
export async function readHistory(
  services: Services,
  run: StoredRun,
  isFirstClaim = false,
): Promise<RunHistory> {
  const { store, codec, definitions } = services;
  const { id } = run;
  const [plan, bodies] = await Promise.all([
    definitions.load(run.definitionHash),
    isFirstClaim ? [] : store.journal(id),
  ]);
  return {
    id,
    plan,
    input: codec.decode(id, 'input', run.input),
    ...(codec.decode(id, 'attributes', run.attributes) as Pick<
      RunHistory,
      'attributes' | 'baggage'
    >),
    startedAt: run.startedAt ?? run.createdAt,
    records: bodies.map((body, index) => codec.decodeRecord(id, index + 1, body)),
  };
}

export function replay({ interpreter, codec }: Services, history: RunHistory): Promise<Playback> {
  return new Playback(interpreter.settings, codec, history).replay();
}
