import { hash } from 'node:crypto';

/** Whole numbers from `least` to `most`, the same ones for the same seed. */
export function seeded(seed: number) {
  let state = seed >>> 0;
  return (least: number, most: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return least + Math.floor((state / 2 ** 32) * (most - least + 1));
  };
}

/** The length of each of a long order's two large values: one in its input, one from its first step. */
export const LARGE_VALUE_LENGTH = 100_000;

type Random = ReturnType<typeof seeded>;

export function makeOrders(count: number, random: Random) {
  return Array.from({ length: count }, (_, index) => ({
    runId: `order-${index}`,
    input: {
      millis: random(60, 300),
      lines: Array.from({ length: random(1, 4) }, () => random(40, 300)),
      // Two failures leave no attempt to spare, so a cut-off that used one up would fail the run.
      failures: random(0, 2),
      // A long pause takes the run off its worker, and a short one does not.
      pause: random(0, 1) ? 1200 : 100,
      refuse: index % 5 === 0,
      receiptLength: 0,
      contract: null as { text: string; digest: string } | null,
    },
    signalAfterMillis: random(0, 3000),
  }));
}

/** Every one of its many lines is handed both large values. */
export function makeLongOrder(index: number, lines: number, random: Random): Order {
  const [{ input, signalAfterMillis }] = makeOrders(1, random);
  const text = Array.from({ length: LARGE_VALUE_LENGTH }, () => random(0, 9)).join('');
  return {
    runId: `long-${index}`,
    input: {
      ...input,
      lines: Array.from({ length: lines }, () => random(10, 30)),
      pause: 1200,
      // Undoing goes line by line, so only an early order has the time for it.
      refuse: index === 1,
      receiptLength: LARGE_VALUE_LENGTH,
      contract: { text, digest: hash('sha256', text) },
    },
    signalAfterMillis,
  };
}

export const isLong = (runId: string) => runId.startsWith('long-');

export type Order = ReturnType<typeof makeOrders>[number];

/** What flows/order.yaml does with this order when nothing disturbs it. */
export function expectationOf({ runId, input }: Order) {
  const lines = input.lines.map((_, index) => `prepare/lines[${index}]/reserve`);
  const undoable = ['charge', 'prepare/invoice', ...lines];
  const calls = undoable.map((path) => `call ${path}`);
  const rest = input.refuse ? undoable.map((path) => `undo ${path}`) : ['call ship'];
  return {
    effects: [...calls, ...rest].map((effect) => `${runId} ${effect}`),
    outcome: {
      status: input.refuse ? 'failed' : 'completed',
      output: input.refuse ? {} : { approver: `approver of ${runId}` },
      failedAttempts: input.failures + Number(input.refuse),
      failedUndos: 0,
    },
  };
}
