import { expect, it } from '@jest/globals';
import { DATA_LEVELS_PER_BLOCK, STEP_GRAMMARS } from './grammar.js';
import { keysOf, type Rule } from './rules.js';

it('identifies each kind by keys that no other kind takes', () => {
  for (const { kind, identifyingKeys } of STEP_GRAMMARS) {
    const takers = STEP_GRAMMARS.filter(({ rule }) =>
      identifyingKeys.some((key) => key in keysOf(rule)),
    );
    expect(takers.map((taker) => taker.kind)).toEqual([kind]);
  }
});

function levelsToStep(rule: Rule): number {
  if (rule.type === 'step') return 0;
  if (rule.type === 'list') return 1 + levelsToStep(rule.items);
  if (rule.type === 'map') return 1 + levelsToStep(rule.values);
  if (rule.type !== 'object') return -Infinity;
  return 1 + Math.max(...Object.values(keysOf(rule)).map((key) => levelsToStep(key.rule)));
}

it('allows for the levels of data that the deepest block takes up', () => {
  const levels = STEP_GRAMMARS.map(({ rule }) => levelsToStep(rule));
  expect(Math.max(...levels)).toBe(DATA_LEVELS_PER_BLOCK);
});
