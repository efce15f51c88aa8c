import { describe, expect, test } from '@jest/globals';
import { FlowExecutor } from 'bareflow';
import { BASE_FLOW, boot, counterStep } from '../apps/bench/src/app.js';
import { plain, realistic } from '../apps/bench/src/contenders/execute.js';
import { inProcess } from '../apps/bench/src/cases/in-process.js';
import { figureRow, ratioRow } from '../apps/bench/src/harness/case.js';
import { toMarkdown } from '../apps/bench/src/harness/report.js';
import { runRounds, seriesOf } from '../apps/bench/src/harness/rounds.js';
import { ratios, summarize } from '../apps/bench/src/harness/statistics.js';
import { keepBusy, timeRuns } from '../apps/bench/src/measure.js';
import { readOptions } from '../apps/bench/src/options.js';
import { LedgerSteps, ORDER, REALISTIC_FLOWS } from '../apps/bench/src/realistic-flow.js';

describe('statistics', () => {
  test.each([
    [[7], { median: 7, lowest: 7, highest: 7 }],
    [[100, 9, 20], { median: 20, lowest: 9, highest: 100 }],
    [[4, 1000, -1, 2], { median: 3, lowest: -1, highest: 1000 }],
  ])('the summary of %j', (values, summary) => {
    expect(summarize(values)).toEqual(summary);
  });

  test.each([[[]], [[1, NaN]], [[Infinity]]])('%p has no summary', (values) => {
    expect(() => summarize(values)).toThrow('needs finite figures');
  });

  test('ratios pair each round with the same round', () => {
    expect(ratios([10, 3], [5, 6])).toEqual([2, 0.5]);
    expect(() => ratios([1, 2], [1])).toThrow('2 rounds cannot be paired with 1');
  });
});

describe('the table', () => {
  test('shows medians, spreads and ratios', () => {
    const speed = { title: 'A', unit: 'runs/s', ours: [1000, 3000, 12345], against: 'peer' };
    const table = toMarkdown([
      ratioRow({ ...speed, theirs: [1000, 2000, 2469] }),
      ratioRow({ ...speed, theirs: [] }),
      figureRow({ title: 'B', unit: 'MB', ours: [0.25] }),
    ]);
    expect(table.replace(/ +/g, ' ').split('\n').slice(2)).toEqual([
      '| A | 3,000 runs/s (1,000–12,300) | peer: 2,000 (1,000–2,470) | 1.5× (1–5) |',
      '| A | 3,000 runs/s (1,000–12,300) | | |',
      '| B | 0.25 MB | | |',
    ]);
  });

  test('puts the fastest peer first, and gives the other forms as time against the base flow', () => {
    const speeds = {
      plain: 90,
      subscribed: 60,
      withOrder: 45,
      realistic: 30,
      rudderstack: 10,
      flowed: 50,
      flowcraft: 20,
      'a hand-written loop': 180,
    };
    const samples = Object.entries(speeds).map(([name, runsPerSecond]) => [
      name,
      [{ runsPerSecond, microsPerRun: 1e6 / runsPerSecond }],
    ]);
    const rows = inProcess.rows(seriesOf(Object.fromEntries(samples)));
    expect(rows.map(({ against, ratio }) => [against?.name, ratio?.median])).toEqual([
      ['flowed', 1.8],
      ['flowcraft', 4.5],
      ['rudderstack', 9],
      ['a hand-written loop', 0.5],
      ['flowed', 1.2],
      ['the base flow', expect.closeTo(2)],
      ['the base flow', expect.closeTo(3)],
    ]);
  });
});

describe('measuring', () => {
  test('each round begins with the next contender', async () => {
    let turn = 0;
    const samplers = ['a', 'b', 'c'].map((name) => ({
      name,
      sample: async () => ({ turn: turn++ }),
    }));
    const series = seriesOf(await runRounds(samplers, 2));
    expect(['a', 'b', 'c'].map((name) => series(name, 'turn'))).toEqual([
      [0, 5],
      [1, 3],
      [2, 4],
    ]);
    expect(() => series('a', 'speed')).toThrow('a gave no figure for speed');
  });

  test("a round's figure is the mean of its turns, which alternate", async () => {
    let turn = 0;
    const samplers = ['a', 'b'].map((name) => ({
      name,
      sample: async () => ({ n: (turn++) ** 2 }),
    }));
    const series = seriesOf(await runRounds(samplers, 2, 2));
    expect(series('a', 'n')).toEqual([(0 + 9) / 2, (16 + 49) / 2]);
    expect(series('b', 'n')).toEqual([(1 + 4) / 2, (25 + 36) / 2]);
  });

  test('the given number of calls is under way at once', async () => {
    let [underWay, most] = [0, 0];
    const call = async () => {
      most = Math.max(most, ++underWay);
      await Promise.resolve();
      underWay--;
    };
    expect(await keepBusy(5, (begun) => begun < 23, call)).toBe(23);
    expect([most, underWay]).toEqual([5, 0]);
  });

  test('one wrong result among many fails the sample', async () => {
    const run = async (n) => (n === 77 ? n : n + 10);
    await expect(timeRuns(run, { millis: Infinity, atOnce: 5 })).rejects.toThrow(
      'Wrong result: n is 77, but must be 87',
    );
  });

  async function sampleOf(steps) {
    const app = await boot([{ ...BASE_FLOW, steps }]);
    return timeRuns(plain(app), { millis: 0 }).finally(() => app.close());
  }

  test('a real run passes only with the right output and trace', async () => {
    const { steps } = BASE_FLOW;
    expect(await sampleOf(steps)).toMatchObject({ runs: 1 });
    await expect(sampleOf(steps.with(4, { ...steps[4], output: {} }))).rejects.toThrow(
      'n is 9, but must be 10',
    );
    await expect(sampleOf([...steps, { ...counterStep('more'), output: {} }])).rejects.toThrow(
      'the number of trace entries is 11, but must be 10',
    );
  });

  test('the realistic flow makes ten calls, five of them in its sub-flow', async () => {
    const app = await boot(REALISTIC_FLOWS);
    try {
      expect(await realistic(app)(5)).toBe(15);
      const { trace } = await app.get(FlowExecutor).execute('realistic', { n: 0, order: ORDER });
      expect(trace.entries.filter(({ path }) => path.startsWith('rest/'))).toHaveLength(5);
      for (const entry of trace.entries) expect(entry.evaluatedInput.order).toEqual(ORDER);
    } finally {
      await app.close();
    }
  });

  test('a realistic step refuses an idempotency key that is malformed or repeated', async () => {
    const steps = new LedgerSteps();
    const input = { n: 0, order: ORDER, customerId: ORDER.customer.id };
    const post = (idempotencyKey) => steps.post(input, { idempotencyKey });
    await expect(post('')).rejects.toThrow('the length of the idempotency key is 0');
    await post('a'.repeat(36));
    await expect(post('a'.repeat(36))).rejects.toThrow('being a new one is false');
  });

  test('the order is 1 KB', () => {
    expect(JSON.stringify(ORDER).length / 1000).toBeCloseTo(1, 1);
  });
});

test.each([
  [['sqlight'], 'There is no case "sqlight". The cases are in-process, '],
  [['--rounds', '0'], '--rounds must be a whole number from 1, but is "0"'],
  [['--fast'], "Unknown option '--fast'"],
])('the arguments %j are refused', (args, message) => {
  expect(() => readOptions(args)).toThrow(message);
});
