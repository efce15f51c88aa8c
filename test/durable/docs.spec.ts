import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { readDuration } from '../../libs/core/src/language/duration.js';
import { ManualClock } from '../../libs/testing/src/manual-clock.js';
import { examplesIn, shopOn } from '../support/doc-examples.js';
import { startHost, tempFile } from '../support/durable.js';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { until } from './scene.js';

// A flow that has no run under it is there for the others to start.
const examples = ['durable.md', 'child-runs.md'].flatMap(examplesIn);
const flows = examples.map(({ yaml }) => parse(yaml));
const shownRuns = examples
  .filter(({ shown }) => shown.startsWith('> '))
  .flatMap(({ name, shown }) => shown.split('\n\n').map((run) => ({ name, shown: run.trim() })));

test.each(shownRuns)('the example "$name" runs as shown (%#)', async ({ name, shown }) => {
  const clock = new ManualClock();
  const lines = [];
  const noted = Object.entries(shopOn(clock)).map(([operation, act]) => [
    operation,
    (input, call) => {
      lines.push(`${call.path}: ${operation} ${JSON.stringify(input)}`);
      return act(input, call);
    },
  ]);
  const { host, runs, events } = await startHost({
    flows,
    modules: { shop: Object.fromEntries(noted) },
    store: sqliteStore({ file: tempFile() }),
    engine: { clock },
    worker: { pollMillis: 15 },
  });
  const actions = {
    start: (input) => runs.start(name, JSON.parse(input), { runId: 'r' }),
    signal: (signal, ...json) => runs.signal('r', signal, ...json.map((text) => JSON.parse(text))),
    wait: (duration) => clock.advance(readDuration(duration)),
    retry: () => runs.retry('r'),
    cancel: () => runs.cancel('r'),
  };
  const stops = () => events.filter(({ type }) => /^Flow(Suspended|End)$/.test(type)).length;
  async function act([action, ...given]) {
    const before = stops();
    await actions[action](...given);
    await until(() => stops() > before);
    await until(async () => !(await runs.list({ status: ['queued', 'running'] })).runs.length);
    const { status, reason, error } = await runs.get('r');
    const output = status === 'completed' && JSON.stringify((await runs.result('r')).output);
    return `${status} ${output || (reason ?? error?.code ?? '')}`.trim();
  }

  try {
    for (const line of shown.split('\n').filter((each) => each.startsWith('> '))) {
      lines.push(line);
      const state = await act(line.slice(2).split(' ')).catch(({ code }) => `refused ${code}`);
      lines.push(state);
    }
  } finally {
    await host.close();
  }
  expect(lines.join('\n')).toBe(shown);
});
