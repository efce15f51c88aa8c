import type { Sample } from '../contenders/index.js';
import type { Series } from './case.js';

interface Player {
  readonly name: string;
  sample(): Promise<Sample>;
}

/** By entrant, then by round. */
export type Samples = Record<string, Sample[]>;

/** One player works at a time, and each round begins with the next one. */
export async function playRounds(players: readonly Player[], rounds: number): Promise<Samples> {
  const samples: Samples = {};
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < players.length; turn++) {
      const player = players[(round + turn) % players.length]!;
      (samples[player.name] ??= []).push(await player.sample());
    }
  }
  return samples;
}

export const seriesOf =
  (samples: Samples): Series =>
  (entrant, figure) =>
    (samples[entrant] ?? []).map((sample) => {
      const value = sample[figure];
      if (typeof value !== 'number') throw new Error(`${entrant} gave no figure for ${figure}`);
      return value;
    });
