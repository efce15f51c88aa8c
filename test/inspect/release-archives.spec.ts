import { expect, it } from '@jest/globals';
import { FlowExecutor } from 'bareflow';
import { readBytes, readCases } from '../release/fixtures.js';
import { execute, HOUR, START } from '../release/observe-in-process.js';
import { play } from '../release/observe-stored.js';
import { restore, startWorker, withApi } from '../release/stored-app.js';

function picturesIn(database, group) {
  return withApi(group, group.stoppedAt, database, async (_app, get) => {
    const pictures = [];
    for (const { runId, flows } of group.runs) {
      const { steps, trace } = await get(`runs/${encodeURIComponent(runId)}?limit=1000`);
      const { statistics } = await get(`flows/${flows[0].name}`);
      pictures.push({ runId, steps, trace, statistics });
    }
    return pictures;
  });
}

const GROUPS = readCases('stored').map(({ group }) => ({
  ...group,
  runs: group.runs.filter(({ executed }) => executed),
}));

it.each(GROUPS)(
  'shows the executed runs that the release left in $file as it shows the same runs stored today',
  async (group) => {
    const { file, runs } = group;
    const { test, database } = await startWorker(group, START);
    const released = restore(readBytes(file));
    try {
      const executor = test.app.get(FlowExecutor);
      const begin = (run) => () => void execute(executor, test.clock, run, run.runId);
      await play(
        test,
        runs.map((run) => ({ at: run.startAt, act: begin(run) })),
      );
      await test.advance(HOUR);

      const today = await picturesIn(database, group);
      expect(today.flatMap(({ steps }) => steps)).not.toEqual([]);
      expect(await picturesIn(released, group)).toEqual(today);
    } finally {
      released.close();
      await test.close();
    }
  },
);
