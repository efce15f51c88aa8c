import type { DataRecord, FlowEvent } from '../../../core/src/index.js';
import { isRecord, serialize } from '../../../core/src/internal.js';
import { VERBOSITY, type LogLevel } from './levels.js';

type Fields = Record<string, unknown>;

const LOCATION_KEYS = ['runId', 'flowName', 'path', 'module', 'operation', 'attempt'];
const PAYLOAD_KEYS = ['input', 'evaluatedInput', 'rawOutput', 'mappedOutput', 'output'];

const recordOf = (value: unknown): DataRecord => (isRecord(value) ? value : {});

function copy(keys: readonly string[], from: object, to: Fields): void {
  for (const key of keys) {
    const value = (from as DataRecord)[key];
    if (value !== undefined && value !== null) to[key] = value;
  }
}

function addOutcome(event: FlowEvent, fields: Fields): void {
  if (event.type === 'FlowEnd') fields.status = event.status;
  if (event.type === 'StepEnd' || event.type === 'CompensationEnd') {
    fields.status = event.entry.error ? 'failed' : 'completed';
  }
  if (event.type === 'FlowSuspended') copy(['reason', 'until'], event, fields);
  if ('startTime' in event) fields.durationMillis = event.timestamp - event.startTime;
  if ('delayMillis' in event) fields.delayMillis = event.delayMillis;
}

/** `StepEnd` and `FlowEnd` do not repeat an error, because an earlier event has logged it. */
function reportsError(event: FlowEvent): boolean {
  if (event.type === 'CompensationEnd') return Boolean(event.entry.error);
  return event.type !== 'FlowEnd' && 'error' in event;
}

/** The fields of a log line, in order. A run's values go through `serialize`, which masks secrets. */
export function fieldsOf(event: FlowEvent, level: LogLevel): Fields {
  const fields: Fields = { event: event.type };
  copy(LOCATION_KEYS, event, fields);
  addOutcome(event, fields);
  if (VERBOSITY[level] >= VERBOSITY.debug) copy(['sequence', 'timestamp'], event, fields);

  const withError = reportsError(event);
  const withPayload = level === 'trace' && PAYLOAD_KEYS.some((key) => key in event);
  if (!withError && !withPayload) return fields;

  const serialized = recordOf(serialize(event));
  if (withPayload) copy(PAYLOAD_KEYS, serialized, fields);
  if (withError) {
    const { kind, code, message, details } = recordOf(
      serialized.error ?? recordOf(serialized.entry).error,
    );
    const error = { errorKind: kind, errorCode: code, errorMessage: message };
    copy(Object.keys(error), error, fields);
    if (level === 'trace' && details !== undefined) fields.errorDetails = details;
  }
  return fields;
}
