import { expect, test } from '@jest/globals';
import { compile, createApp } from '../cli/support.js';
import { teamFlow } from './support.js';

const contest = (flow) => `contest: game
teams: [{ id: a, flow: ${flow} }]
metrics: [{ name: m, module: teams, operation: draft }]
`;
const { bareflow, json } = createApp({
  'flows/draft.json': teamFlow('draft'),
  'flows/outer.json': {
    name: 'outer',
    steps: [{ name: 's', module: 'contest', operation: 'game', input: { task: 1 } }],
  },
  'contests/game.yaml': contest('draft'),
  'bad/game.yaml': `${contest('drfat')}round: 2\n`,
  'app.js': compile(`
    import { Module } from '@nestjs/common';
    import { BareFlowModule, Operation, StepModule } from 'bareflow';
    import { ContestModule } from 'bareflow/contest';
    @StepModule('teams') class Teams { @Operation() draft() {} }
    @Module({
      imports: [BareFlowModule.forRoot(), ContestModule.forRoot({ contests: ['contests'] })],
      providers: [Teams],
    })
    export class AppModule {}`),
});

async function findings(...args) {
  const { code, body } = await json('check', ...args);
  return [
    code,
    ...body.diagnostics.map(({ code }) => code).filter((code) => code !== 'needs-input'),
  ];
}

test('a contest file is checked as a contest', async () => {
  expect(await bareflow('check', 'flows', 'contests')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Verified 2 flows and 1 contest'),
  });
  expect(await findings('bad')).toEqual([1, 'unknown-key']);
  expect(await findings('bad', '--module', 'app.js')).toEqual([1, 'unknown-flow', 'unknown-key']);
}, 90_000);

test('a contest as a step is checked once the app is started', async () => {
  expect(await findings('--module', 'app.js')).toEqual([0, 'unverifiable']);
  expect(await findings('--module', 'app.js', '--boot')).toEqual([0]);
}, 90_000);
