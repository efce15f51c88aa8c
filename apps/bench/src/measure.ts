import { setImmediate } from 'node:timers/promises';
import { inspect } from 'node:util';

/** The length of the base flow. */
export const STEPS = 10;

/** The body of a peer's step. */
export const increment = async ({ n }: { n: number }) => ({ n: n + 1 });

export function check(what: string, found: unknown, expected: unknown): void {
  if (found === expected) return;
  throw new Error(`Wrong result: ${what} is ${inspect(found)}, but must be ${inspect(expected)}`);
}

/** Makes one run from `n`, and gives the `n` that it ended with. */
export type Run = (n: number) => Promise<unknown>;

export interface Load {
  readonly millis: number;
  readonly atOnce?: number;
  /** Counts the process's CPU time, which leaves out the time that the machine gave to others. */
  readonly cpuTime?: boolean;
}

/** Keeps `atOnce` calls under way while `shouldContinue`, and gives their number. A failure ends them all. */
export async function keepBusy(
  atOnce: number,
  shouldContinue: (begun: number) => boolean,
  call: (index: number) => Promise<unknown>,
): Promise<number> {
  let begun = 0;
  let failed = false;
  const loop = async () => {
    try {
      do await call(begun++);
      while (!failed && shouldContinue(begun));
    } catch (error) {
      failed = true;
      throw error;
    }
  };
  await Promise.all(Array.from({ length: atOnce }, loop));
  return begun;
}

export function cpuMillis(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Begins runs for `millis`, and stops the clock when the last has ended. Each must add `steps`. */
export async function timeRuns(run: Run, { millis, atOnce = 1, cpuTime }: Load, steps = STEPS) {
  const cpuBefore = cpuMillis();
  const began = performance.now();
  const runs = await keepBusy(
    atOnce,
    () => performance.now() - began < millis,
    async (n) => check('n', await run(n), n + steps),
  );
  const elapsed = cpuTime ? cpuMillis() - cpuBefore : performance.now() - began;
  return { runs, runsPerSecond: (runs / elapsed) * 1000, microsPerRun: (elapsed / runs) * 1000 };
}

/** The bytes that are still reachable, buffers included. */
export async function liveBytes(): Promise<number> {
  if (!globalThis.gc) throw new Error('Measuring memory needs node --expose-gc');
  // What a weak reference or a finalizer held goes only after a turn of the event loop.
  for (let pass = 0; pass < 3; pass++) {
    await setImmediate();
    globalThis.gc();
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}
