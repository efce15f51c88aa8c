import { FlowExecutor } from 'bareflow/runtime';
import { ManualClock } from 'bareflow/testing';
import { endOf, witness } from './observe-calls.js';

export const START = 1_000_000;
/** Longer than any recorded run takes. */
export const HOUR = 3_600_000;

export function execute(executor, clock, { flows, input, attributes, cancelAfter }, runId) {
  let signal;
  if (cancelAfter !== undefined) {
    const controller = new AbortController();
    void clock.sleep(cancelAfter).then(() => controller.abort(new Error('Changed my mind')));
    signal = controller.signal;
  }
  return endOf(executor.execute(flows[0].name, input, { runId, attributes, signal }));
}

export async function observeInProcess(given, { listening = true } = {}) {
  const clock = new ManualClock(START);
  const { of, invoker, listener } = witness(clock, () => given.world);
  const { flows, runId, options } = given;
  const executor = new FlowExecutor({
    flows,
    invoker,
    clock,
    ...options,
    ...(listening && { listener }),
  });
  let end = { neverEnded: true };
  void execute(executor, clock, given, runId).then((seen) => (end = seen));
  await clock.advance(HOUR);
  return { ...of(runId), ...end };
}
