import { describe, it } from '@jest/globals';
import { expectAsRecorded, expectNoWorseReplay } from './compare.js';
import { readCases } from './fixtures.js';
import { replayOf } from './observe-calls.js';
import { observeInProcess } from './observe-in-process.js';

describe('a run in process does what it did in the release', () => {
  for (const { given, seen, replays } of readCases('in-process')) {
    it(`seed ${given.world.seed}`, async () => {
      expectAsRecorded(await observeInProcess(given), seen);
      // The engine takes shortcuts when nobody listens.
      const unheard = await observeInProcess(given, { listening: false });
      expectAsRecorded(unheard, { ...seen, events: [] });

      const [unedited, edited] = replays;
      expectNoWorseReplay(await replayOf(seen.result, given.flows), unedited.report);
      if (edited) expectAsRecorded(await replayOf(seen.result, edited.flows), edited.report);
    });
  }
});
