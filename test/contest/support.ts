import { ContestModule, ContestOrchestrator, LeaderBoard } from 'bareflow/contest';
import { Operation, StepModule } from '../../src/index.js';
import { ManualClock } from '../../libs/testing/src/manual-clock.js';
import { boot } from '../nest/support.js';

/** A step module from plain functions. */
export function stepModule(name, operations, contracts = {}) {
  @StepModule(name)
  class Steps {}
  for (const [key, operation] of Object.entries(operations)) {
    Steps.prototype[key] = operation;
    Operation(contracts[key])(Steps.prototype, key);
  }
  return Steps;
}

export const teamFlow = (name, more = {}) => ({
  name,
  steps: [
    {
      name: 'play',
      module: 'teams',
      operation: name,
      input: {
        task: '${task}',
        round: '${round}',
        history: '${history}',
        standings: '${standings}',
      },
      output: { submission: '${submission}', usage: '${usage}' },
    },
  ],
  output: { submission: '${submission}', usage: '${usage}' },
  ...more,
});

/** Submits these numbers in turn. The default metric gives a number itself as its score. */
export const scores =
  (...list) =>
  ({ round }) => ({ submission: list[round - 1] });
export const hang = () => new Promise(() => {});
export const fail = (message) => () => {
  throw new Error(message);
};

/** Boots an app with the contest `game`, which has a team for each function. */
export async function bootContest(
  teams,
  { rules, judge, flows = [], teamKeys, root, imports = [], ...options } = {},
) {
  const clock = new ManualClock();
  const ids = Object.keys(teams);
  const game = {
    contest: 'game',
    teams: ids.map((id) => ({ id, flow: id })),
    metrics: [{ name: 'value', module: 'judge', operation: 'value' }],
    ...rules,
  };
  const value = ({ submission }) => ({ score: submission, feedback: `saw ${submission}` });
  const started = await boot(
    {
      flows: [...ids.map((id) => teamFlow(id, teamKeys)), ...flows],
      clock,
      shutdownGraceMillis: 0,
      ...root,
    },
    {
      imports: [ContestModule.forRoot({ contests: [game], ...options }), ...imports],
      providers: [stepModule('teams', teams), stepModule('judge', { value, ...judge })],
    },
  );
  const contests = started.app.get(ContestOrchestrator);
  const play = (task = 'task', options?) => contests.execute('game', task, options);
  return { ...started, clock, contests, play, board: started.app.get(LeaderBoard) };
}
