import { hash } from 'node:crypto';
import { BusinessException, type DataRecord } from '../../../core/src/index.js';
import type { Answer, EffectId, FlowError, RunResult } from '../../../core/src/internal.js';
import type { Codec } from '../codec/codec.js';
import { errorFromWire, errorToWire, type WireError } from '../codec/error-wire.js';
import { fromWire, WireWriter } from '../codec/wire.js';
import type { StoredRun } from '../contracts/run-store.js';
import type { DurableHost } from '../host.js';

// A child tells its parent how it ended with a signal. So a parent waits at no cost, and in a race a
// child's end has its place among the other signals.

/** No signal of an app has an empty name. */
export const REPORT_NAME = '';

/** Names one attempt of a `run` step. A child's row holds it as text. */
export type ParentStep = readonly [uid: string, generation: number, path: string, attempt: number];

export const toParentStep = ({ uid, generation }: StoredRun, { path, attempt }: EffectId): string =>
  JSON.stringify([uid, generation, path, attempt] satisfies ParentStep);

export const readParentStep = (step: string) => JSON.parse(step) as ParentStep;

/** Both the key and the id of the report to that attempt, which so counts once. */
export const reportKeyOf = (step: string): string => `child:${hash('sha256', step, 'base64url')}`;

export function sendReport(
  host: DurableHost,
  parent: NonNullable<StoredRun['parent']>,
  { result, failure }: RunResult,
) {
  const { codec, engine } = host.services;
  const { runId, status, output } = result;
  const wire =
    failure &&
    errorToWire(failure.error, new WireWriter(codec.policy), codec.policy, codec.maxValueBytes);
  const payload = { runId, status, output, error: JSON.stringify(wire) };
  const key = reportKeyOf(parent.step);
  const signal = host.signals.encode(parent.id, key, { name: REPORT_NAME, key, payload });
  return host.signals.deliver(parent.id, signal, engine.clock.now());
}

/** What a report means for the step. `ifCancelled` is given when the step itself stopped its child. */
export function answerOf(
  codec: Codec,
  report: DataRecord,
  ifCancelled: Answer | undefined,
): Answer {
  const { runId, status, output } = report;
  if (status === 'completed') return { type: 'value', value: output };
  if (status === 'cancelled') {
    const text = `The child run ${JSON.stringify(runId)} was cancelled`;
    const error = new BusinessException(text, { code: 'CHILD_CANCELLED', details: { runId } });
    return ifCancelled ?? { type: 'error', error, effect: 'none' };
  }
  const wire = JSON.parse(report.error as string) as WireError;
  const error = errorFromWire(wire, (value) => fromWire(value, codec.policy)) as FlowError;
  // After any other error a call may have had its effect, which a new child would repeat under new keys.
  return { type: 'error', error, effect: error.kind === 'business' ? 'none' : 'unknown' };
}
