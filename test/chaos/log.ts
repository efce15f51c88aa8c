import { appendFileSync, readFileSync } from 'node:fs';
import { trueNow } from './skewed-clock.js';

/** An attempt of a step, or of its compensation. */
export interface EffectId {
  runId: string;
  kind: string;
  path: string;
  attempt: number;
}

export type Call = EffectId & { callId: string; pid: number; key: string; undoes?: string };

export type Entry =
  | ({ type: 'start' | 'effect' | 'end' } & Call)
  /** The record was read from the store. `callId` says whose outcome it holds. */
  | ({ type: 'recorded'; callId?: string } & EffectId)
  /** A call of tenant-app.ts. `of` is the run that it does its work for. */
  | {
      type: 'began' | 'ended';
      runId: string;
      step: string;
      of: string;
      key: string;
      callId: string;
    }
  | { type: 'cut'; cut: string }
  | { type: 'fault'; fault: string; pid?: number; runId?: string };

export type Line = Entry & { at: number };

export const effectKeyOf = ({ runId, kind, path, attempt }: EffectId) =>
  `${runId} ${kind} ${path} #${attempt}`;

/** Every process appends to one file outside the store, so the order of its lines is that of events. */
export function append(file: string, ...entries: Entry[]): void {
  for (const entry of entries) {
    appendFileSync(file, `${JSON.stringify({ ...entry, at: trueNow() })}\n`);
  }
}

export function readLog(file: string): Line[] {
  // What follows the last line break is still being written.
  const lines = readFileSync(file, 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line));
}

/** While this file exists, the next process to reach that place in tenant-app.ts is killed. */
export const trapFile = (log: string, trap: string) => `${log} ${trap}`;
