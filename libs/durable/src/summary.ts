import { MASKED, type RunResult } from '../../core/src/internal.js';
import type { FlowError } from '../../core/src/index.js';
import { serialize, type Mask } from '../../core/src/internal.js';
import { hasEnded, type RunHeader } from './contracts/run-store.js';
import { UnreadableRun } from './errors.js';
import type { OpenWait } from './journal/waits.js';
import type { RunError, RunInfo, RunWait } from './run-info.js';
import { attributesOf, type Services } from './services.js';

/** What a worker notes when it lets a run go, so that a list needs no journal. It is masked. */
export interface Summary {
  readonly reason?: string;
  readonly waitingFor?: readonly RunWait[];
  readonly error?: RunError;
  readonly compensationErrors?: readonly RunError[];
  /** The number of the last event, which the next worker counts on from. */
  readonly sequence?: number;
  /** It was parked for taking its workers down. */
  readonly deadly?: boolean;
}

const MAX_LISTED = 100;
const MAX_MESSAGE = 2000;

function toRunError(error: FlowError, path: string | undefined): RunError {
  // Shown afresh, because the run may have learnt of a secret after the error.
  const { kind, message, code } = serialize(error) as RunError;
  return {
    kind,
    message: message.slice(0, MAX_MESSAGE),
    ...(typeof code === 'string' && { code }),
    ...(path !== undefined && { path }),
  };
}

export function summarizeEnd({ failure, result }: RunResult): Summary {
  const stuck = result.compensationErrors.slice(0, MAX_LISTED);
  return {
    ...(failure && { error: toRunError(failure.error, failure.step?.path) }),
    ...(stuck.length > 0 && {
      compensationErrors: stuck.map(({ error, path }) => toRunError(error, path)),
    }),
  };
}

export function summarizeWaits(waits: Iterable<OpenWait>, mask: Mask | undefined): RunWait[] {
  const shown = (key: string) => (mask?.hides('key') ? MASKED : (mask?.scrub(key) ?? key));
  return [...waits].slice(0, MAX_LISTED).map(({ id, until, signal }) => ({
    path: id.path,
    ...(until !== Infinity && { until }),
    ...(signal && { signal: signal.name }),
    ...(signal?.key !== undefined && { key: shown(signal.key) }),
  }));
}

/** One run with a lost key must not make a whole list unreadable. */
function orElse<Value>(read: () => Value, fallback: (error: UnreadableRun) => Value): Value {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnreadableRun) return fallback(error);
    throw error;
  }
}

export function readSummary({ codec }: Services, { id, summary }: RunHeader): Summary {
  if (summary === null) return {};
  return orElse<Summary>(
    () => codec.decode(id, 'summary', summary),
    ({ message }) => ({ reason: message }),
  );
}

export function toRunInfo(services: Services, run: RunHeader): RunInfo {
  const { id, flowName, status, createdAt, startedAt, updatedAt, endedAt, cancelRequested } = run;
  const summary = readSummary(services, run);
  const atRest = status === 'waiting' || status === 'parked';
  return Object.freeze({
    runId: id,
    flowName,
    status,
    attributes: orElse(
      () => attributesOf(services, run),
      () => ({}),
    ),
    createdAt,
    startedAt,
    updatedAt,
    endedAt,
    cancelRequested,
    reason: (status === 'parked' && summary.reason) || null,
    waitingFor: (atRest && summary.waitingFor) || [],
    error: (hasEnded(status) && summary.error) || null,
    compensationErrors: (hasEnded(status) && summary.compensationErrors) || [],
  });
}
