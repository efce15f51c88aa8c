import { describe, expect, it } from '@jest/globals';
import { graph } from '../../apps/cli/src/commands/graph.js';
import { types } from '../../apps/cli/src/commands/types.js';
import { expectAsRecorded } from './compare.js';
import { readCases } from './fixtures.js';
import {
  findingsInReleasedWords,
  refusalInReleasedWords,
  refusesEmptyCase,
} from './newer-language.js';
import { observeAnalysis } from './observe-analysis.js';

describe('the verifier, graph and types say what they said in the release', () => {
  for (const { given, seen } of readCases('analysis')) {
    it(`seed ${given.seed}`, async () => {
      const now = await observeAnalysis(given, { graph, types });
      if (seen.findings.some(refusesEmptyCase)) {
        expect(now.findings.filter(refusesEmptyCase)).toEqual([]);
        return;
      }
      for (const key of ['findings', 'findingsInFiles'])
        now[key] = findingsInReleasedWords(now[key], seen[key]);
      for (const key of ['graph', 'types']) now[key] = refusalInReleasedWords(now[key], seen[key]);
      expectAsRecorded(now, seen);
    });
  }
});
