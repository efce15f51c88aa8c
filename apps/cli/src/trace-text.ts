import type { FlowEvent, StepTraceEntry } from '../../../libs/core/src/index.js';
import { serialize } from '../../../libs/core/src/internal.js';
import { safe } from './terminal.js';

interface ShownError {
  readonly kind?: string;
  readonly code?: string;
  readonly message?: string;
}

type ShownEntry = Omit<StepTraceEntry, 'error' | 'isSuccess'> & { error: ShownError | null };

/** A result after `show`, which masks its secrets. */
export interface ShownResult {
  readonly runId: string;
  readonly flowName: string;
  readonly status: string;
  readonly output: unknown;
  readonly error?: ShownError;
  readonly compensationErrors: readonly { path: string; error: ShownError }[];
  readonly trace: { readonly entries: readonly ShownEntry[] };
}

const MAX_CHARACTERS = 300;

function brief(value: unknown): string {
  const text = JSON.stringify(value) ?? 'nothing';
  return text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text;
}

export const describeError = ({ kind, code, message }: ShownError): string =>
  `${kind} error${code === undefined ? '' : ` ${code}`}: ${message}`;

function headline(entry: ShownEntry): string {
  const { path, attempt, error, compensation } = entry;
  if (entry.skipped) return `skipped     ${path}`;
  const [good, bad] = compensation ? ['undone', 'not undone'] : ['ok', 'failed'];
  const again = attempt > 1 ? `, attempt ${attempt}` : '';
  return `${(error ? bad : good).padEnd(11)} ${path} (${entry.endTime - entry.startTime} ms${again})`;
}

export function progressOf(event: FlowEvent): string | undefined {
  if ('entry' in event) return headline(serialize(event.entry) as ShownEntry);
  if ('delayMillis' in event) return `retrying    ${event.path} in ${event.delayMillis} ms`;
  if (event.type === 'CompensationStart') return `undoing     ${event.path}`;
  if (event.type !== 'StepStart') return undefined;
  const call = event.module === null ? '' : `: ${event.module}.${event.operation}`;
  return `started     ${event.path}${call}`;
}

function describeEntry(entry: ShownEntry): string[] {
  const values = {
    input: entry.evaluatedInput,
    returned: entry.rawOutput,
    set: entry.mappedOutput,
  };
  const details = Object.entries(values)
    .filter(([, value]) => value !== null && Object.keys(value).length > 0)
    .map(([label, value]) => `${label.padEnd(8)} ${brief(value)}`);
  if (entry.error) details.push(describeError(entry.error));
  return [headline(entry), ...details.map((line) => `    ${line}`)];
}

export function describeRun(result: ShownResult): string {
  return [
    ...result.trace.entries.flatMap(describeEntry),
    '',
    `${result.flowName} ${result.status} (run ${result.runId})`,
    result.error ? describeError(result.error) : `output ${JSON.stringify(result.output)}`,
    ...result.compensationErrors.map(
      ({ path, error }) => `${path} could not be undone: ${describeError(error)}`,
    ),
  ]
    .map(safe)
    .join('\n');
}
