import type { Sample } from '../contenders/index.js';
import type { Series } from './case.js';

interface Sampler {
  readonly name: string;
  sample(): Promise<Sample>;
}

/** By contender, then by round. */
export type Samples = Record<string, Sample[]>;

/** One contender works at a time, and each round begins with the next one. */
export async function runRounds(samplers: readonly Sampler[], rounds: number): Promise<Samples> {
  const samples: Samples = {};
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < samplers.length; turn++) {
      const sampler = samplers[(round + turn) % samplers.length]!;
      (samples[sampler.name] ??= []).push(await sampler.sample());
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
