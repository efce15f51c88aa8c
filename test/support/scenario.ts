import { BusinessException, SystemException } from '../../libs/core/src/index.js';
import { DefaultModuleResolver, DefaultStepInvoker } from '../../libs/runtime/src/index.js';
import { FlowExecutor } from '../../libs/runtime/src/index.js';
import { ManualClock } from '../../libs/testing/src/manual-clock.js';

/** A call that takes `input.ms`, then fails as `input.fail` says or returns its input. */
export const call = (name, input = {}, rest = {}) => ({
  name,
  module: 'm',
  operation: 'work',
  input,
  ...rest,
});
export const undo = (input = {}, rest = {}) => ({
  compensate: { module: 'm', operation: 'work', input, ...rest },
});
export const sets = (name, output, ms = 0) => call(name, { ms }, { output });
export const fails = (name, ms = 0, rest = {}) => call(name, { ms, fail: 'business' }, rest);
export const CONTINUE = { onError: { action: 'CONTINUE' } };

/** Starts a flow, given whole or as its steps, on a manual clock. */
export function start(flow, input = {}, { flows = [], runId = 'run', ops = {}, ...options } = {}) {
  const clock = new ManualClock();
  const controller = new AbortController();
  const calls = [];
  const events = [];
  async function work(given, stepCall) {
    calls.push({ ...stepCall, input: given, at: clock.now() });
    if (given.hang) await new Promise(() => {});
    if (given.ms) await clock.sleep(given.ms, given.heed ? stepCall.signal : undefined);
    const fail = Array.isArray(given.fail) ? given.fail[stepCall.attempt - 1] : given.fail;
    if (fail === 'business')
      throw new BusinessException(`${stepCall.path} said no`, { code: 'NO' });
    if (fail) throw new SystemException(`${stepCall.path} broke`);
    return given;
  }
  const definition = { name: 'main', ...(Array.isArray(flow) ? { steps: flow } : flow) };
  const executor = new FlowExecutor({
    flows: { resolve: (name) => [definition, ...flows].find((each) => each.name === name) },
    invoker: new DefaultStepInvoker(new DefaultModuleResolver({ m: { work, ...ops } })),
    listener: { onEvent: (event) => void events.push(event) },
    clock,
    ...options,
  });
  const ended = executor.execute(definition.name, input, { runId, signal: controller.signal }).then(
    (result) => ({ ...result, at: clock.now() }),
    (error) => ({ ...error.result, error, at: clock.now() }),
  );

  async function finish(millis = 1e6) {
    await clock.advance(millis);
    const outcome = await ended;
    const stamp = ({ path, at }) => `${path}@${at}`;
    return {
      ...outcome,
      calls,
      events,
      entries: outcome.trace?.entries,
      paths: outcome.trace?.entries.map(({ path }) => path),
      started: calls.filter((each) => !each.undoes).map(stamp),
      undone: calls.filter((each) => each.undoes).map(stamp),
    };
  }
  return { clock, calls, ended, finish, cancel: (reason?) => controller.abort(reason) };
}

export const run = (flow, input?, options?) => start(flow, input, options).finish();

export async function cancelAt(millis, flow, options?) {
  const running = start(flow, {}, options);
  await running.clock.advance(millis);
  running.cancel();
  return running.finish();
}
