import { wholeNumber } from './parameters.js';

/** How far a client has followed a run. Each generation numbers its items from 1. */
export interface StreamPosition {
  readonly generation: number;
  readonly seq: number;
}

/** An event's id: `SEQ`, or after a `continueAs`, `GENERATION:SEQ`. */
export const formatPosition = ({ generation, seq }: StreamPosition): string =>
  generation === 0 ? String(seq) : `${generation}:${seq}`;

export function readPosition(name: string, text: string | undefined): StreamPosition | undefined {
  if (text === undefined) return undefined;
  const [, generation = '0', seq = text] = /^(\d{1,15}):(\d{1,15})$/.exec(text) ?? [];
  return { generation: Number(generation), seq: wholeNumber(name, seq, 0)! };
}
