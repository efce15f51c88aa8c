import { describe, it } from '@jest/globals';
import { graph } from '../../apps/cli/src/commands/graph.js';
import { types } from '../../apps/cli/src/commands/types.js';
import { expectAsRecorded } from './compare.js';
import { readCases } from './fixtures.js';
import { observeAnalysis } from './observe-analysis.js';

describe('the verifier, graph and types say what they said in the release', () => {
  for (const { given, seen } of readCases('analysis')) {
    it(`seed ${given.seed}`, async () => {
      expectAsRecorded(await observeAnalysis(given, { graph, types }), seen);
    });
  }
});
