// The flows and operations that both versions get.
export const START = 1_000_000;
export const DAY = 86_400_000;

/** Large enough for format 2 to share it, and to keep it out of the run's row. */
export const large = (seed) => `${seed} `.repeat(1000);

/** Format 2 stores a hash for both. The second is too long only when counted in UTF-16. */
export const LONG_NAMES = { 'long name': 'x'.repeat(3000), 'wide name': '𠮷'.repeat(150) };
/** The operations that the first worker lacks. */
export const LACKED = ['wrap', ...Object.values(LONG_NAMES)];

const step = (name, rest) => ({ name, module: 'm', operation: name, ...rest });
const undoneBy = (operation) => ({ compensate: { module: 'm', operation, input: PAPERS } });
const PAPERS = { note: '${note}', ticket: '${ticket}' };

export const flows = [
  {
    name: 'order',
    steps: [
      step('reserve', { output: { ticket: '${ticket}' }, ...undoneBy('free') }),
      step('wrap', { when: '${gift}' }),
      step('charge', { input: PAPERS, ...undoneBy('refund') }),
      { name: 'nap', sleep: { millis: DAY }, when: '${nap}' },
      { name: 'packed', waitFor: { signal: 'packed' }, output: { box: '${box}' } },
      { name: 'sent', waitFor: { signal: 'sent' }, output: { van: '${van}' } },
      step('close', { input: { ...PAPERS, box: '${box}', van: '${van}' } }),
    ],
    output: { ...PAPERS, box: '${box}', van: '${van}' },
  },
  ...Object.entries(LONG_NAMES).map(([name, operation]) => ({
    name: name.replace(' ', '-'),
    steps: [step('only', { operation })],
  })),
];

/** Each operation adds its call to `calls`. It then waits for `onCall`, and fails if that does. */
export function modulesFor(calls, { lacked = [], onCall } = {}) {
  const names = ['reserve', 'free', 'charge', 'refund', 'close', ...LACKED];
  const operation = (name) => async (input, call) => {
    const { runId, path, attempt, idempotencyKey: key, undoes = null } = call;
    const step = undoes ? `undo ${path}` : path;
    calls.push({ runId, step, attempt, key, undoes, input: { ...input } });
    await onCall?.(runId, name);
    return name === 'reserve' ? { ticket: large(`ticket of ${runId}`) } : {};
  };
  const present = names.filter((name) => !lacked.includes(name));
  return { m: Object.fromEntries(present.map((name) => [name, operation(name)])) };
}

export async function outcomeOf(runs, runId) {
  const { status, output, trace } = await runs
    .result(runId)
    .catch((error) => error.result ?? Promise.reject(error));
  return { status, output: { ...output }, trace: trace.entries.map(({ path }) => path).join() };
}
