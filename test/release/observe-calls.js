// What the observers of in-process and stored runs share.
import { replay } from 'bareflow/testing';
import { perform } from '../fixtures/release-0.1.0/world.js';

export const json = (value) => JSON.parse(JSON.stringify(value));

// Tagged, as a step must get a Date or a bigint back from the store as such, and not as text.
const typed = (value) =>
  JSON.parse(
    JSON.stringify(value, function (key, shown) {
      if (typeof shown === 'bigint') return { bigint: String(shown) };
      if (shown === undefined) return { undefined: true };
      return this[key] instanceof Date ? { date: shown } : shown;
    }),
  );

/** An invoker and a listener that note, by run, all that reaches them. */
export function witness(clock, worldOf) {
  const runs = new Map();
  const of = (runId) => runs.get(runId) ?? runs.set(runId, { calls: [], events: [] }).get(runId);

  function invoke(module, operation, input, call) {
    const { runId, flowName, stepName, path, attempt, idempotencyKey, undoes, attributes } = call;
    const noted = {
      time: clock.now(),
      ...json({ module, operation, flowName, stepName, path, attempt, idempotencyKey, undoes }),
      attributes: json(attributes),
      input: typed(input),
    };
    of(runId).calls.push(noted);
    const answer = perform(worldOf(runId), clock, operation, input, call);
    const noteAbort = () => {
      if (!call.signal.aborted) return;
      noted.aborted = { settledAt: clock.now(), code: call.signal.reason?.code ?? null };
    };
    if (answer instanceof Promise) answer.then(noteAbort, noteAbort);
    return answer;
  }
  const onEvent = (event) => void of(event.runId).events.push(json(event));
  return { of, invoker: { invoke }, listener: { onEvent } };
}

/** How a promise from `execute` or `result` settles. */
export async function endOf(promise) {
  const describe = (result) => ({
    result: json(result),
    // Unlike the JSON, these are not masked.
    context: typed(result.context),
    output: typed(result.output),
    totalAttempts: result.trace.getTotalAttempts(),
    allSuccessful: result.trace.isAllSuccessful(),
    finallySuccessful: result.trace.isFinallySuccessful(),
    retried: result.trace.wasRetried(),
  });
  try {
    return describe(await promise);
  } catch (error) {
    const { name, message, code, cause, result } = error;
    return { exception: json({ name, message, code, cause }), ...(result && describe(result)) };
  }
}

/** The first of `flows` is the one that runs. */
export const replayOf = (recording, flows) =>
  replay(recording, flows[0], { flows }).then(json, ({ message }) => ({ refused: message }));
