import { describe, expect, jest, test } from '@jest/globals';
import { BusinessException } from '../../src/index.js';
import { failureOf } from '../nest/support.js';
import { bootContest, fail, hang, scores } from './support.js';

const table = ({ teamResults }) =>
  teamResults.map(({ rank, teamId, score, round, stopReason }) => [
    rank,
    teamId,
    score,
    round,
    stopReason,
  ]);

describe('results', () => {
  test('teams are ranked by a weighted mean, and usage adds up', async () => {
    const metrics = [
      { name: 'value', weight: 3, module: 'judge', operation: 'value' },
      { name: 'style', model: 'fixed', criteria: ['style'] },
    ];
    const fixed = { score: () => ({ score: 20, usage: { tokens: 5 } }) };
    const { play, clock } = await bootContest(
      { a: scores(40), b: () => ({ submission: 80, usage: { tokens: 1, cents: 2 } }) },
      { rules: { metrics }, models: { fixed } },
    );
    const summary = await play({ n: 1 });
    expect(table(summary)).toEqual([
      [1, 'b', 65, 1, 'maxRounds'],
      [2, 'a', 35, 1, 'maxRounds'],
    ]);
    expect(summary).toMatchObject({
      task: { n: 1 },
      status: 'completed',
      bestTeamId: 'b',
      bestScore: 65,
      bestSubmission: 80,
      failedTeams: [],
      unsavedRounds: 0,
      usage: { tokens: 11, cents: 2 },
    });
    expect(summary.teamResults[0].usage).toEqual({ tokens: 6, cents: 2 });
    expect(clock.pending).toBe(0);
  });

  test('ties go to the earlier round, then to the team written first', async () => {
    const teams = { late: scores(10, 50), second: scores(50, 50), third: scores(50, 20) };
    const { play } = await bootContest(teams, { rules: { rounds: { max: 2 } } });
    expect(table(await play()).map((row) => row.slice(1, 4))).toEqual([
      ['second', 50, 1],
      ['third', 50, 1],
      ['late', 50, 2],
    ]);
  });

  test('each team stops for its own reason, and none before min', async () => {
    const teams = { hit: scores(96, 10), flat: scores(10, 20, 20.5), on: scores(1, 2, 3, 4) };
    const rounds = { min: 2, max: 4, targetScore: 95, minGain: 1 };
    const summary = await (await bootContest(teams, { rules: { rounds } })).play();
    expect(table(summary)).toEqual([
      [1, 'hit', 96, 1, 'targetScore'],
      [2, 'flat', 20.5, 3, 'minGain'],
      [3, 'on', 4, 4, 'maxRounds'],
    ]);
    expect(summary.teamResults.map((team) => team.rounds.length)).toEqual([2, 3, 4]);
  });

  test.each([
    [1, 9],
    [9, 1],
  ])(
    'a team sees its own history and only the standing of others (%i, %i ms)',
    async (one, other) => {
      const seen = [];
      const slow = (millis, submission) => async (input) => {
        if (submission === 30) seen.push(input);
        await clock.sleep(millis);
        return { submission: submission + input.round };
      };
      const { play, clock } = await bootContest(
        { a: slow(one, 30), b: slow(other, 60) },
        { rules: { rounds: { max: 2 } } },
      );
      const playing = play();
      await clock.advance(18);
      expect((await playing).durationMillis).toBe(18);
      const metrics = [{ name: 'value', weight: 1, score: 31, feedback: 'saw 31' }];
      expect(seen).toEqual([
        { task: 'task', round: 1, history: [], standings: [] },
        {
          task: 'task',
          round: 2,
          history: [{ round: 1, submission: 31, score: 31, metrics, feedback: 'value: saw 31' }],
          standings: [{ teamId: 'b', rank: 1, score: 61 }],
        },
      ]);
    },
  );

  test('the task is copied at the call', async () => {
    const { play } = await bootContest({ a: ({ task }) => ({ submission: task.n }) });
    const task = { n: 7 };
    const playing = play(task);
    task.n = 9;
    expect(await playing).toMatchObject({ bestScore: 7, task: { n: 7 } });
  });
});

describe('failures', () => {
  test('a team that throws is listed, and keeps its best round', async () => {
    const later = ({ round }) => (round === 1 ? { submission: 90 } : fail('tired')());
    const { play } = await bootContest(
      { now: fail('broken'), later, fine: scores(1, 2) },
      { rules: { rounds: { max: 2 } } },
    );
    const summary = await play();
    expect(summary.status).toBe('partial');
    expect(table(summary)).toEqual([
      [1, 'later', 90, 1, 'error'],
      [2, 'fine', 2, 2, 'maxRounds'],
    ]);
    expect(summary.failedTeams).toMatchObject([
      { teamId: 'now', round: 1, reason: 'error', kind: 'system', message: 'broken' },
      { teamId: 'later', round: 2, message: 'tired' },
    ]);
  });

  test('when all fail, there is no best', async () => {
    const teams = {
      a: fail('no'),
      b: () => ({}),
      c: () => ({ submission: 1, usage: { cents: -1 } }),
    };
    const summary = await (await bootContest(teams)).play();
    expect(summary).toMatchObject({
      status: 'failed',
      bestTeamId: null,
      bestScore: null,
      teamResults: [],
    });
    expect(summary.failedTeams.map(({ code }) => code)).toEqual([
      undefined,
      'NO_SUBMISSION',
      'INVALID_USAGE',
    ]);
  });

  test.each([101, -1, Number.NaN, '50', undefined])('the score %p is an error', async (score) => {
    const value = () => ({ score, usage: { tokens: 3 } });
    const summary = await (await bootContest({ a: scores(1) }, { judge: { value } })).play();
    expect(summary.failedTeams).toMatchObject([
      { code: 'INVALID_SCORE', message: expect.stringContaining('"value" must give score') },
    ]);
    expect(summary.usage).toEqual({ tokens: 3 });
  });

  test('a metric that throws is named', async () => {
    const { play } = await bootContest({ a: scores(1) }, { judge: { value: fail('down') } });
    expect((await play()).failedTeams[0].message).toBe('The metric "value" failed: down');
  });

  test('bad arguments are refused', async () => {
    const { play, contests } = await bootContest({ a: scores(1) });
    await expect(contests.execute('gane', 1)).rejects.toThrow('Did you mean "game"?');
    await expect(play(1, { teamTimeoutMilis: 1 })).rejects.toThrow(
      'Did you mean "teamTimeoutMillis"?',
    );
    await expect(play(1, { teamTimeoutMillis: 0 })).rejects.toThrow('1 or more');
    await expect(play(1, { signal: {} })).rejects.toThrow('The option signal');
    await expect(play({ run() {} })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  });
});

describe('limits', () => {
  test.each([
    [undefined, 300_000],
    [{ teamTimeoutMillis: 50 }, 50],
  ])('a hung team is aborted, and the others go on (%j)', async (options, millis) => {
    let signal;
    const hung = (_, call) => ((signal = call.signal), hang());
    const { play, clock } = await bootContest(
      { hung, fine: scores(1, 2) },
      { rules: { rounds: { max: 2 } } },
    );
    const playing = play('task', options);
    await clock.advance(millis - 1);
    expect(signal.aborted).toBe(false);
    await clock.advance(1);
    expect(signal.aborted).toBe(true);
    expect(await playing).toMatchObject({
      status: 'partial',
      bestScore: 2,
      failedTeams: [{ teamId: 'hung', reason: 'teamTimeout', code: 'TEAM_TIMEOUT' }],
    });
  });

  test("a team's time covers all its rounds and their scoring, but not its wait for a turn", async () => {
    const slow = async ({ round }) => (await clock.sleep(30), { submission: round });
    const value = async ({ submission }) => (await clock.sleep(10), { score: submission });
    const rules = { rounds: { max: 5 }, teamTimeoutMillis: 100, maxConcurrentTeams: 1 };
    const { play, clock } = await bootContest({ a: slow, b: slow }, { rules, judge: { value } });
    const playing = play();
    await clock.advance(200);
    const summary = await playing;
    expect(table(summary)).toEqual([
      [1, 'a', 2, 2, 'teamTimeout'],
      [2, 'b', 2, 2, 'teamTimeout'],
    ]);
    expect(summary.durationMillis).toBe(200);
  });

  test('five teams play at once', async () => {
    let started = 0;
    const team = async () => (started++, await clock.sleep(10), { submission: 1 });
    const { play, clock } = await bootContest(
      Object.fromEntries(Array.from('abcdefg', (id) => [id, team])),
    );
    const playing = play();
    await clock.advance(9);
    expect(started).toBe(5);
    await clock.advance(11);
    expect((await playing).teamResults).toHaveLength(7);
  });

  test("the contest's own limit keeps what was scored", async () => {
    const teams = { a: scores(5, 6), hung: hang };
    const { play, clock } = await bootContest(teams, {
      rules: { timeoutMillis: 70, rounds: { max: 2 } },
    });
    const playing = play();
    await clock.advance(70);
    const summary = await playing;
    expect(table(summary)).toEqual([[1, 'a', 5, 1, 'contestTimeout']]);
    expect(summary.failedTeams.map(({ code }) => code)).toEqual([
      'CONTEST_TIMEOUT',
      'CONTEST_TIMEOUT',
    ]);
  });

  test('the limit holds when no timer gets through', async () => {
    let now = 0;
    const clock = { now: () => now, sleep: hang };
    const busy = () => ((now += 40), { submission: 1 });
    const { play } = await bootContest(
      { busy },
      { root: { clock }, rules: { timeoutMillis: 100, rounds: { max: 9 } } },
    );
    expect((await play()).failedTeams).toMatchObject([{ round: 3, reason: 'contestTimeout' }]);
  });

  test('cancelling aborts the teams, and starts none that were waiting', async () => {
    const signals = [];
    const hung = (_, call) => (signals.push(call.signal), hang());
    const { play, clock } = await bootContest(
      { a: hung, b: hung },
      { rules: { maxConcurrentTeams: 1 } },
    );
    const controller = new AbortController();
    const failure = failureOf(play('task', { signal: controller.signal }));
    await clock.advance(1);
    controller.abort('enough');
    expect(await failure).toMatchObject({ code: 'CANCELLED', cause: 'enough' });
    await expect(play('task', { signal: controller.signal })).rejects.toMatchObject({
      code: 'CANCELLED',
    });
    expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
  });
});

describe('with races and handlers', () => {
  const fallback = [{ name: 'fallback', set: { submission: 30 } }];

  test("a team's handler can submit, and what it does not take fails the team", async () => {
    const teams = {
      saved: fail('down'),
      broken: () => Promise.reject(new BusinessException('no')),
    };
    const teamKeys = { catch: [{ kinds: ['system'], steps: fallback }] };
    const summary = await (await bootContest(teams, { teamKeys })).play();
    expect(table(summary)).toEqual([[1, 'saved', 30, 1, 'maxRounds']]);
    expect(summary.failedTeams).toMatchObject([{ teamId: 'broken', kind: 'business' }]);
  });

  test("a contest that loses a race is stopped, and its teams' finally runs", async () => {
    const race = [
      { name: 'game', module: 'contest', operation: 'game', input: { task: 1 } },
      { name: 'patience', sleep: '1s', then: fallback },
    ];
    const flows = [
      { name: 'outer', steps: [{ name: 'first', race }], output: { best: '${submission}' } },
    ];
    const teamKeys = { finally: [{ name: 'tidy', module: 'judge', operation: 'tidy' }] };
    const tidy = jest.fn();
    const { run, clock } = await bootContest({ slow: hang }, { flows, teamKeys, judge: { tidy } });
    const ending = run('outer');
    await clock.advance(1000);
    expect(await ending).toEqual({ best: 30 });
    await clock.advance(1000);
    expect(tidy).toHaveBeenCalledTimes(1);
  });
});
