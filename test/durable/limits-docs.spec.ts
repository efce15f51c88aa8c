import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { readDuration } from '../../libs/core/src/language/duration.js';
import { examplesIn } from '../support/doc-examples.js';
import { QUIET } from './metered.js';
import { scene, until } from './scene.js';

test.each(examplesIn('limits.md'))('the example "$name" runs as shown', async (example) => {
  const { name, yaml, shown } = example;
  const flow = parse(yaml);
  const modules = { shop: { echo: (input) => input } };
  const { open, clock } = scene(flow, { modules, worker: QUIET });
  const { runs, host } = await open();
  const actions = {
    start: (runId, input) => runs.start(name, JSON.parse(input), { runId }),
    signal: (runId, signal) => runs.signal(runId, signal),
    wait: (duration) => clock.advance(readDuration(duration)),
  };
  const lines = [];
  let before = [];
  for (const line of shown.split('\n').filter((each) => each.startsWith('> '))) {
    lines.push(line);
    const [action, ...given] = line.slice(2).split(' ');
    await actions[action](...given).catch(({ code }) => lines.push(`refused ${code}`));
    let states;
    await until(async () => {
      const isResting = () =>
        host.worker.idle && !'abcd'.split('').some((id) => host.worker.hasLease(id));
      if (!isResting()) return false;
      states = (await runs.list()).runs.map(
        ({ runId, status, reason }) => `${runId} ${status}${reason ? `: ${reason}` : ''}`,
      );
      return isResting();
    });
    lines.push(
      ...states.filter((state) => !before.includes(state)).sort((a, b) => a.localeCompare(b)),
    );
    before = states;
  }
  expect(`${lines.join('\n')}\n`).toBe(shown);
});
