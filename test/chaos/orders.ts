/** Whole numbers from `least` to `most`, the same ones for the same seed. */
export function seeded(seed: number) {
  let state = seed >>> 0;
  return (least: number, most: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return least + Math.floor((state / 2 ** 32) * (most - least + 1));
  };
}

export function makeOrders(count: number, random: ReturnType<typeof seeded>) {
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
    },
    signalAfterMillis: random(0, 3000),
  }));
}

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
