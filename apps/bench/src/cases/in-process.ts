import { figureRow, ratioRow, type Case, type ContenderSpec } from '../harness/case.js';
import { summarize } from '../harness/statistics.js';

const PEERS = ['rudderstack', 'flowed', 'flowcraft'] as const;
const FORMS = ['plain', 'subscribed', 'withOrder', 'realistic'] as const;

export const inProcess: Case = {
  name: 'in-process',
  turnsPerRound: 10,
  contenders(environment) {
    const load = { millis: environment.size(50, 2), cpuTime: true };
    return [
      ...FORMS.map((form): ContenderSpec => ({
        name: form,
        kind: 'execute',
        settings: { form, ...load },
      })),
      { name: 'a hand-written loop', kind: 'handLoop', settings: load },
      ...PEERS.map((kind): ContenderSpec => ({
        name: kind,
        kind,
        peer: true,
        settings: load,
      })),
    ];
  },
  rows(series) {
    const speed = (name: string) => series(name, 'runsPerSecond');
    const [fastest = PEERS[0], ...slower] = PEERS.filter((name) => speed(name).length > 0).sort(
      (one, other) => summarize(speed(other)).median - summarize(speed(one)).median,
    );
    const row = (title: string, form: string, against: string) =>
      ratioRow({
        title,
        unit: 'runs/s',
        ours: speed(form),
        against,
        theirs: speed(against),
      });
    const againstBase = (title: string, form: string) =>
      ratioRow({
        title,
        unit: 'µs a run',
        ours: series(form, 'microsPerRun'),
        against: 'the base flow',
        theirs: series('plain', 'microsPerRun'),
      });
    return [
      ...[fastest, ...slower, 'a hand-written loop'].map((peer) =>
        row('In process, full trace', 'plain', peer),
      ),
      row('With a subscriber on every event', 'subscribed', fastest),
      againstBase('With a 1 KB order through every step', 'withOrder'),
      againstBase('The realistic flow', 'realistic'),
    ];
  },
};

/** Compares a run of `length` steps with one a tenth as long. */
function scaling(name: string, workload: 'chain' | 'loop', length: number, noun: string): Case {
  const sized = (count: number) => `${count.toLocaleString('en-US')} ${noun}`;
  return {
    name,
    warmUpRounds: 4,
    contenders(environment) {
      const steps = environment.size(length, 200);
      const shared = { workload, millis: environment.size(300, 10), cpuTime: true };
      // Both sides hold the same number of steps when their memory is measured.
      const sizes = { short: { steps: steps / 10, held: 10 }, long: { steps, held: 1 } };
      return Object.entries(sizes).flatMap(([size, settings]) =>
        (['time', 'memory'] as const).map((measures): ContenderSpec => ({
          name: `${size}-${measures}`,
          kind: 'longRun',
          settings: { ...shared, ...settings, measures },
        })),
      );
    },
    rows(series) {
      const row = (what: string, figure: string, unit: string) =>
        ratioRow({
          title: `${sized(length)}: ${what}`,
          unit,
          ours: series(`long-${what}`, figure),
          against: sized(length / 10),
          theirs: series(`short-${what}`, figure),
        });
      return [row('time', 'microsPerStep', 'µs a step'), row('memory', 'bytesPerStep', 'B a step')];
    },
  };
}

export const steps = scaling('steps', 'chain', 10_000, 'steps');
export const forEach = scaling('for-each', 'loop', 100_000, '`forEach` items');

export const million: Case = {
  name: 'million',
  once: true,
  contenders: (environment) => [
    { name: 'ours', kind: 'heap', settings: { runs: environment.size(1e6, 1000) } },
  ],
  rows(series) {
    const warm = series('ours', 'warmMegabytes');
    return [
      figureRow({
        title: 'One million runs: growth of the heap',
        unit: 'MB',
        ours: series('ours', 'highestMegabytes').map((highest, round) => highest - warm[round]!),
      }),
    ];
  },
};
