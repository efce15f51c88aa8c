import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, describe, expect, jest, test } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { ContestModule, ContestOrchestrator } from 'bareflow/contest';
import { DurableFlowsModule, FlowRuns } from 'bareflow/durable';
import { postgresStore } from 'bareflow/postgres';
import { sqliteStore } from 'bareflow/sqlite';
import { z } from 'zod';
import { boot, collect, failureOf, gate } from '../nest/support.js';
import { writeFiles } from '../packaging/workspace.js';
import { sharedPostgres } from '../support/shared.js';
import { describeWith } from '../support/stores.js';
import { bootContest, fail, hang, scores, stepModule, teamFlow } from './support.js';

const folder = mkdtempSync(join(tmpdir(), 'bareflow-contest-'));
afterAll(() => rmSync(folder, { recursive: true }));
const memory = () => sqliteStore({ file: ':memory:' });

const calling = (name, step = {}) => ({
  name,
  steps: [
    {
      name: 'compete',
      module: 'contest',
      operation: 'game',
      input: { task: '${task}' },
      output: { best: '${bestSubmission}', id: '${executionId}' },
      ...step,
    },
  ],
  output: { submission: '${best}', id: '${id}' },
});

describe('boot', () => {
  const sound = {
    contest: 'game',
    teams: [{ id: 'a', flow: 'draft' }],
    metrics: [{ name: 'm', module: 'judge', operation: 'value' }],
  };
  const strict = {
    input: z.strictObject({ text: z.string() }),
    output: z.object({ points: z.number() }),
  };
  const providers = [
    stepModule('teams', { draft: scores(7) }),
    stepModule(
      'judge',
      { value: ({ submission }) => ({ score: submission }), strict: hang },
      { strict },
    ),
  ];
  const start = (options, flows = [teamFlow('draft')]) =>
    boot({ flows }, { imports: [ContestModule.forRoot(options)], providers });
  const problems = async (contests, flows?) =>
    (await failureOf(start({ contests, models: { judge: { score: hang } } }, flows))).diagnostics;

  test('all the problems of all files come at once, each at its place', async () => {
    writeFiles(join(folder, 'bad'), {
      'a.yaml': `contest: game
teams:
  - { id: a, flow: drfat }
  - { id: a, flow: draft }
round: { max: 2 }
metrics:
  - { name: m, module: jugde, operation: value }
  - { name: n, module: judge, operation: valeu, weight: 0 }
  - { name: o, model: judg, criteria: [x] }
`,
      'sub/b.json': JSON.stringify(sound),
    });
    const found = await problems([join(folder, 'bad')]);
    expect(
      found.map(({ file, line, column, code, suggestion = '' }) =>
        `${file.slice(folder.length + 5)}:${line}:${column} ${code} ${suggestion}`.trim(),
      ),
    ).toEqual([
      'a.yaml:3:20 unknown-flow Did you mean "draft"?',
      'a.yaml:4:11 duplicate-name',
      'a.yaml:5:1 unknown-key Did you mean "rounds"?',
      'a.yaml:7:24 unknown-module Did you mean "judge"?',
      'a.yaml:8:42 unknown-operation Did you mean "value"?',
      'a.yaml:8:57 invalid-value',
      'a.yaml:9:23 unknown-model Did you mean "judge"?',
      'sub/b.json:1:12 duplicate-contest Rename or remove one.',
    ]);
  });

  test('a file that cannot be read is blamed, and not the step that names its contest', async () => {
    writeFiles(folder, { 'broken.yaml': 'contest: game\nteams: [', 'empty.yaml': '' });
    const files = ['broken.yaml', 'empty.yaml', 'none'].map((name) => join(folder, name));
    const found = await problems([...files, 7], [calling('outer')]);
    expect(found.map(({ code }) => code)).toEqual([
      'syntax',
      'empty-file',
      'missing-source',
      'invalid-value',
    ]);
    expect(found[2].message).toContain('file of contests');
  });

  const waits = { name: 'waits', steps: [{ name: 'w', waitFor: { signal: 's' } }] };
  const through = (flow) => ({
    name: 'draft',
    steps: [{ name: 's', flow }],
    output: { submission: 1 },
  });
  const schema = (inputSchema) => [
    { ...through('inner'), inputSchema },
    { name: 'inner', steps: [{ name: 's', sleep: { millis: 1 } }] },
  ];
  test.each(
    [
      [['no-submission'], {}, [teamFlow('draft', { output: { text: '${submission}' } })]],
      [['durable-only'], {}, [through('waits'), waits]],
      [['durable-only'], {}, [teamFlow('draft', { concurrency: [{ limit: 1 }] })]],
      [['durable-only'], {}, [teamFlow('draft', { catch: [{ park: true }] })]],
      [['durable-only'], {}, [teamFlow('draft', { catch: [{ steps: waits.steps }] })]],
      [['unknown-input'], {}, schema({ properties: { task: {} } })],
      [['missing-input'], {}, schema({ required: ['user'], additionalProperties: true })],
      [['contest-cycle'], {}, [through('inner'), calling('inner', { input: { task: 1 } })]],
      [['unknown-operation'], {}, [teamFlow('draft'), calling('outer', { operation: 'gane' })]],
      [['missing-input'], {}, [teamFlow('draft'), calling('outer', { input: {} })]],
      [
        ['unknown-output'],
        {},
        [teamFlow('draft'), calling('outer', { output: { best: '${bestScoer}', id: 1 } })],
      ],
      [
        ['missing-input', 'unknown-input', 'unknown-output'],
        { metrics: [{ name: 'm', module: 'judge', operation: 'strict' }] },
      ],
      [['missing-key'], { rounds: { targetScore: 90 } }],
      [['invalid-value'], { rounds: { min: 3, max: 2 } }],
      [['invalid-value'], { contest: 'then' }],
      [['invalid-value', 'invalid-value'], { teams: [null], metrics: 'none' }],
    ].map(([codes, change, flows]) => ({ codes, change, flows })),
  )('$codes stops the boot (%#)', async ({ codes, change, flows }) => {
    expect(
      (await problems([Object.assign({}, sound, change)], flows)).map(({ code }) => code),
    ).toEqual(codes);
  });

  test('a cycle through another contest is spelt out', async () => {
    const other = { ...sound, contest: 'other', teams: [{ id: 'a', flow: 'back' }] };
    const [first] = await problems(
      [sound, other],
      [calling('draft', { operation: 'other' }), calling('back')],
    );
    expect(first.message).toContain(
      'contest game → flow draft → contest other → flow back → contest game',
    );
  });

  test.each([
    [{ contest: [] }, 'Did you mean "contests"?'],
    [{ contests: 'contests' }, 'contests must be a list'],
    [{ contests: [], models: { judge: 'a-key' } }, /models.judge must be .* but is text$/],
    [{ contests: [], store: {} }, 'The option store'],
  ])('the options %j are refused', async (options, message) => {
    await expect(start(options)).rejects.toThrow(message);
  });

  test('it needs the root module', async () => {
    const building = Test.createTestingModule({
      imports: [ContestModule.forRoot({ contests: [] })],
    });
    await expect(building.compile()).rejects.toThrow('needs BareFlowModule.forRoot()');
  });

  test('forRootAsync works, also with a resolver that lists no names', async () => {
    const imports = [
      ContestModule.forRootAsync({ useFactory: async () => ({ contests: [sound] }) }),
    ];
    const flows = { resolve: async (name) => teamFlow(name) };
    const { app } = await boot({ flows }, { imports, providers });
    expect((await app.get(ContestOrchestrator).execute('game', 1)).bestScore).toBe(7);
    expect(app.get(Symbol.for('bareflow.contests')).definitions()).toEqual([sound]);
  });

  test("an invalid flow from such a resolver is reported when it is run, in the engine's words", async () => {
    const imports = [ContestModule.forRoot({ contests: [sound] })];
    const flows = { resolve: async (name) => teamFlow(name, { steps: [{ name: 'kindless' }] }) };
    const { app } = await boot({ flows }, { imports, providers });
    await expect(app.get(ContestOrchestrator).execute('game', 1)).rejects.toMatchObject({
      name: 'FlowDefinitionException',
      message: expect.stringContaining('steps[0]'),
    });
  });
});

describe('as a step', () => {
  const flows = [calling('outer')];

  test("a repeated call has the same ids and keys, and teams get the run's attributes", async () => {
    const calls = [];
    const { run } = await bootContest(
      { a: (_, call) => (calls.push({ ...call }), { submission: 4 }) },
      { flows },
    );
    const outputs = [];
    for (const runId of ['r', 'r', 'other'])
      outputs.push(await run('outer', { task: 1 }, { runId, attributes: { tenant: 't' } }));
    expect(calls[0]).toMatchObject({ runId: `${outputs[0].id}/a/1`, attributes: { tenant: 't' } });
    expect(outputs[1]).toEqual({ submission: 4, id: outputs[0].id });
    expect(calls.map(({ idempotencyKey }) => idempotencyKey === calls[0].idempotencyKey)).toEqual([
      true,
      true,
      false,
    ]);
  });

  test("all failing is a business error, which shows a client no team's message", async () => {
    const { run } = await bootContest({ a: fail('db.internal is down') }, { flows });
    const { cause } = await failureOf(run('outer', { task: 1 }));
    expect(cause).toMatchObject({
      kind: 'business',
      code: 'ALL_TEAMS_FAILED',
      details: { failedTeams: [{ teamId: 'a', reason: 'error' }] },
    });
    expect(JSON.stringify([cause.message, cause.details])).not.toContain('db.internal');
    expect(cause.cause.message).toBe('a: db.internal is down');
  });

  test("the step's timeout reaches the teams", async () => {
    let signal;
    const { run, clock } = await bootContest(
      { a: (_, call) => ((signal = call.signal), hang()) },
      { flows: [calling('outer', { timeoutMillis: 20 })] },
    );
    const failure = failureOf(run('outer', { task: 1 }));
    await clock.advance(20);
    expect((await failure).code).toBe('TIMEOUT');
    expect(signal.aborted).toBe(true);
  });

  test('a durable run that is in a contest at shutdown finishes it after a restart', async () => {
    const options = () => ({
      flows,
      root: { clock: undefined, cancelGraceMillis: 0 },
      imports: [
        DurableFlowsModule.forRoot({ store: sqliteStore({ file: join(folder, 'durable.db') }) }),
      ],
    });
    const reached = gate();
    const before = await bootContest(
      { a: (_, call) => (reached.open(call.idempotencyKey), hang()) },
      options(),
    );
    await before.app.get(FlowRuns).start('outer', { task: 1 }, { runId: 'r' });
    const key = await reached.opened;
    await before.close();
    const after = await bootContest(
      { a: (_, call) => ({ submission: call.idempotencyKey === key ? 9 : 0 }) },
      options(),
    );
    expect((await after.app.get(FlowRuns).result('r')).output.submission).toBe(9);
  });
});

describe('saving', () => {
  async function fiftyAtOnce(store) {
    const team =
      (base) =>
      ({ task, round }) => ({ submission: base + task + round });
    const { play, board } = await bootContest(
      { a: team(0), b: team(10) },
      { store, rules: { rounds: { max: 2 } } },
    );
    const summaries = await Promise.all(Array.from({ length: 50 }, (_, task) => play(task)));
    expect(summaries.map(({ bestScore, unsavedRounds }) => [bestScore, unsavedRounds])).toEqual(
      summaries.map((_, task) => [task + 12, 0]),
    );
    expect(await board.getTeamPerformance('game')).toMatchObject([
      { teamId: 'b', executions: 50, wins: 50, rounds: 100, bestScore: 61 },
      { teamId: 'a', executions: 50, wins: 0, rounds: 100, bestScore: 51 },
    ]);
    return board;
  }

  test('50 contests write to SQLite at once', () =>
    fiftyAtOnce(sqliteStore({ file: join(folder, 'fifty.db') })));

  describeWith('postgres', 'PostgreSQL', () => {
    let server;
    afterAll(() => server?.close());
    test('50 contests write at once', async () => {
      server = await sharedPostgres();
      await fiftyAtOnce(postgresStore({ connectionString: server.url }));
    }, 90_000);
  });

  test('values are saved in their JSON form', async () => {
    const submission = { big: 1n, none: Number.NaN, when: new Date(0) };
    const { play, board } = await bootContest(
      { a: () => ({ submission }) },
      { store: memory(), judge: { value: () => ({ score: 1 }) } },
    );
    expect((await play()).bestSubmission.big).toBe(1n);
    expect((await board.getRankings('game'))[0].submission).toEqual({
      big: '1',
      none: null,
      when: '1970-01-01T00:00:00.000Z',
    });
  });

  test('a failed save is counted and logged, and loses no result', async () => {
    const { play, board, logs } = await bootContest(
      { a: scores(1), b: scores(2) },
      { store: memory() },
    );
    jest.spyOn(board, 'addSubmission').mockRejectedValueOnce(new Error('disk full'));
    expect(await play()).toMatchObject({ status: 'completed', bestScore: 2, unsavedRounds: 1 });
    expect(logs.join()).toMatch(/round was not saved.*disk full/);
  });

  test("a store that hangs does not outlast the contest's limit", async () => {
    const { play, board, clock } = await bootContest(
      { a: scores(1) },
      { store: memory(), rules: { timeoutMillis: 100 } },
    );
    jest.spyOn(board, 'addSubmission').mockImplementation(hang);
    const playing = play();
    await clock.advance(5100);
    expect(await playing).toMatchObject({ status: 'completed', bestScore: 1, unsavedRounds: 1 });
  });
});

test("the teams' secrets are masked in metric runs, the leader board and the summary's printed forms", async () => {
  const given = [];
  const value = (input) => (
    given.push(input),
    { score: 5, feedback: `saw ${input.submission.text}` }
  );
  const { play, board, events } = await bootContest(
    {
      a: ({ task }) => ({
        token: 'SECRET-token',
        submission: { card: task.card, text: `${task.card} SECRET-token` },
      }),
      b: ({ task }) => fail(`refused ${task.card}`)(),
    },
    { store: memory(), judge: { value }, teamKeys: { sensitive: ['card', 'token'] } },
  );
  const seen = collect(events.ofType('FlowStart', 'FlowEnd'));
  const summary = await play({ card: 'SECRET-card' });
  expect(given).toEqual([{ task: { card: 'SECRET-card' }, submission: summary.bestSubmission }]);
  expect(summary.bestSubmission.text).toBe('SECRET-card SECRET-token');
  const saved = await board.getRankings('game');
  expect(saved[0].submission).toEqual({ card: '[masked]', text: '[masked] [masked]' });
  expect(seen.values.map(({ flowName }) => flowName)).toContain('game/value');
  for (const text of [
    ...[summary, saved, seen.values].map((each) => JSON.stringify(each)),
    inspect(summary, { depth: 9 }),
  ]) {
    expect(text).toContain('[masked]');
    expect(text).not.toContain('SECRET');
  }
});

describe('shutdown', () => {
  test('a contest may finish all its rounds within the grace', async () => {
    const slow = async ({ round }) => (await clock.sleep(10), { submission: round });
    const { play, clock, close } = await bootContest(
      { slow },
      { store: memory(), root: { shutdownGraceMillis: 20_000 }, rules: { rounds: { max: 3 } } },
    );
    const playing = play();
    const closing = close();
    await clock.advance(30);
    expect(await playing).toMatchObject({ status: 'completed', bestScore: 3, unsavedRounds: 0 });
    await closing;
    await expect(play()).rejects.toMatchObject({ code: 'SHUT_DOWN' });
  });

  test.each([
    ['team', { a: hang, b: scores(1) }, {}],
    ['model', { a: scores(1) }, { metrics: [{ name: 'm', model: 'hung', criteria: ['x'] }] }],
  ])('after the grace, a contest that waits for a %s is cancelled', async (_, teams, rules) => {
    const { play, clock, close } = await bootContest(teams, {
      rules,
      models: { hung: { score: hang } },
    });
    const failure = failureOf(play());
    await clock.advance(1);
    await close();
    expect((await failure).code).toBe('CANCELLED');
  });
});
