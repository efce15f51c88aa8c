import type { Sample } from '../contenders/index.js';
import type { Series } from './case.js';

interface Sampler {
  readonly name: string;
  sample(): Promise<Sample>;
}

/** By contender, then by round. */
export type Samples = Record<string, Sample[]>;

/**
 * One contender works at a time, and each pass over them begins with the next one. A round's figures
 * are the means of its turns.
 */
export async function runRounds(
  samplers: readonly Sampler[],
  rounds: number,
  turnsPerRound = 1,
): Promise<Samples> {
  const samples: Samples = {};
  for (let pass = 0; pass < rounds * turnsPerRound; pass++) {
    const round = Math.floor(pass / turnsPerRound);
    for (let place = 0; place < samplers.length; place++) {
      const sampler = samplers[(pass + place) % samplers.length]!;
      const means: Record<string, number> = ((samples[sampler.name] ??= [])[round] ??= {});
      for (const [figure, value] of Object.entries(await sampler.sample())) {
        means[figure] = (means[figure] ?? 0) + value / turnsPerRound;
      }
    }
  }
  return samples;
}

export const seriesOf =
  (samples: Samples): Series =>
  (contender, figure) =>
    (samples[contender] ?? []).map((sample) => {
      const value = sample[figure];
      if (typeof value !== 'number') throw new Error(`${contender} gave no figure for ${figure}`);
      return value;
    });
