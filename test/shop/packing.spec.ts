import { expect, test } from '@jest/globals';
import { FlowExecutor } from 'bareflow';
import { ContestOrchestrator, LeaderBoard } from 'bareflow/contest';
import fc from 'fast-check';
import { costOf } from '../../apps/shop/src/packing/boxes.js';
import { PackingSteps } from '../../apps/shop/src/packing/packing.steps.js';
import { packSampleOrder, SAMPLE } from '../../apps/shop/src/packing/sample.js';
import { openShop } from './support.js';

test('every strategy improves on the sample, and the cheapest wins', async () => {
  const { app } = await openShop();
  const { teamResults } = await app.get(ContestOrchestrator).execute('packing', SAMPLE);
  const costs = teamResults.map(({ teamId, rounds }) => [
    teamId,
    ...rounds.slice(0, 2).map(({ submission }) => costOf(submission)),
  ]);
  expect(costs).toEqual([
    ['fullest-box', 1040, 930],
    ['largest-first', 1040, 1020],
    ['next-fit', 1300, 1040],
  ]);
  for (const { rounds } of teamResults) expect(rounds[1].score).toBeGreaterThan(rounds[0].score);
});

test('it is the feedback that makes a team repack', () => {
  const steps = new PackingSteps();
  const task = { lines: [{ sku: 'mug', quantity: 1 }] };
  const submission = steps.nextFit({ task, history: [] }).boxes;
  const told = (feedback) =>
    steps.nextFit({ task, history: [{ submission, metrics: [{ name: 'waste', feedback }] }] })
      .boxes;
  expect(told('')).toEqual([{ size: 'large', items: ['mug'] }]);
  expect(told(steps.scoreWaste({ task, submission }).feedback)).toEqual([
    { size: 'small', items: ['mug'] },
  ]);
});

test('boxes that lack an item or are overfull get no score', () => {
  const task = { lines: [{ sku: 'mug', quantity: 3 }] };
  for (const items of [['mug'], ['mug', 'mug', 'mug']]) {
    expect(() =>
      new PackingSteps().scoreCost({ task, submission: [{ size: 'small', items }] }),
    ).toThrow('do not hold the order');
  }
});

test('any order is packed by all three, and never dearer in a later round', async () => {
  const contests = (await openShop()).app.get(ContestOrchestrator);
  const line = fc.record(
    { sku: fc.constantFrom('tea', 'mug', 'teapot'), quantity: fc.integer({ min: 1, max: 50 }) },
    { noNullPrototype: true },
  );
  const property = fc.asyncProperty(
    fc.array(line, { minLength: 1, maxLength: 10 }),
    async (lines) => {
      const { failedTeams, teamResults } = await contests.execute('packing', { lines });
      expect(failedTeams).toEqual([]);
      for (const { rounds } of teamResults) {
        const costs = rounds.map(({ submission }) => costOf(submission));
        expect(costs).toEqual(costs.toSorted((one, other) => other - one));
      }
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 15 });
});

test('the route packs an order, which the console can show, and refuses a bad one', async () => {
  const { http, get } = await openShop();
  const { output } = (await http().post('/packing').send(SAMPLE).expect(201)).body;
  expect([output.strategy, costOf(output.boxes)]).toEqual(['fullest-box', 930]);
  const { rankings } = await get(`/bareflow/api/contests/packing/executions/${output.executionId}`);
  expect(rankings[0]).toMatchObject({ teamId: 'fullest-box', score: output.score });
  await http()
    .post('/packing')
    .send({ lines: [{ sku: 'piano', quantity: 1 }] })
    .expect(400);
});

test('the sample is packed once, and outlives a restart', async () => {
  for (let start = 0; start < 2; start++) {
    const { app, close } = await openShop();
    await packSampleOrder(app.get(FlowExecutor), app.get(LeaderBoard));
    expect(await app.get(LeaderBoard).getTeamPerformance('packing', 'fullest-box')).toMatchObject({
      executions: 1,
      wins: 1,
    });
    await close();
  }
});
