import type { FlowEvent, StepTraceEntry } from 'bareflow';

/** A heading for the run, then a line for each attempt. */
export function formatTrace(run: FlowEvent<'FlowEnd'>): string {
  const { entries } = run.trace;
  const width = Math.max(...entries.map((entry) => entry.path.length));
  const lines = entries.map((entry) => {
    const millis = String(entry.endTime - entry.startTime).padStart(3);
    return `  ${entry.path.padEnd(width)}  #${entry.attempt} ${millis} ms  ${outcomeOf(entry)}`;
  });
  const heading = `${run.flowName} ${run.runId} ${run.status} in ${run.timestamp - run.startTime} ms`;
  return [heading, ...lines].join('\n');
}

function outcomeOf({ error, mappedOutput }: StepTraceEntry): string {
  if (!error) return `ok      ${JSON.stringify(mappedOutput)}`;
  const fallback = mappedOutput ? `, fallback ${JSON.stringify(mappedOutput)}` : '';
  return `failed  ${error.kind} error ${JSON.stringify(error.message)}${fallback}`;
}
