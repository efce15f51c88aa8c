import { FlowExecutor } from 'bareflow';
import { endOf, json, replayOf } from './observe-calls.js';
import { execute, HOUR } from './observe-in-process.js';
import { restore, startWorker, withApi } from './stored-app.js';

const refusalOf = (promise) =>
  promise.then(
    () => 'accepted',
    ({ code, message }) => `${code}: ${message}`,
  );

/** Sends a signal or a cancellation. */
export const send = (runs, runId, { signal, payload, options }) =>
  refusalOf(signal ? runs.signal(runId, signal, payload, options) : runs.cancel(runId));

/** Does each action at its time. */
export async function play(test, actions) {
  for (const { at, act } of actions.toSorted((one, other) => one.at - other.at)) {
    await test.advance(at - test.clock.now());
    await act();
  }
  await test.settle();
}

async function viewOf(get, { flows, executed }, runId) {
  const path = `runs/${encodeURIComponent(runId)}`;
  const detail = await get(`${path}?limit=1000`);
  const exported = await get(`${path}/export`);
  const { statistics } = await get(`flows/${flows[0].name}`);
  if (executed) {
    // The release got these wrong for some runs under storeExecuted. Failures are counted by decision.
    for (const step of detail.steps) delete step.state;
    for (const item of detail.trace.items) delete item.decision;
    for (const step of statistics.steps) delete step.failures;
  }
  return { detail, exported, statistics };
}

/** Takes every run of a store to its end, then retries those that allow it. Gives all seen, by run. */
export async function observeStored(group, bytes) {
  const { runs: cases, stoppedAt } = group;
  const seen = Object.fromEntries(cases.map(({ runId }) => [runId, { answers: [] }]));
  const forEachRun = async (act) => {
    for (const run of cases) await act(run, seen[run.runId]);
  };

  const copy = restore(bytes);
  await withApi(group, stoppedAt, copy, (_app, get) =>
    forEachRun(async (run, its) => (its.before = await viewOf(get, run, run.runId))),
  );
  copy.close();

  const { test, database, errors, seenOf } = await startWorker(group, stoppedAt, bytes);
  const { runs, clock } = test;
  const endOfRun = async (runId) => {
    const info = json(await runs.get(runId));
    return { info, ...(info.endedAt !== null && (await endOf(runs.result(runId)))) };
  };
  try {
    const actions = cases.flatMap(({ runId, later }) =>
      later.map((message) => ({
        at: message.at,
        act: async () => seen[runId].answers.push(await send(runs, runId, message)),
      })),
    );
    await play(test, actions);
    await test.advance(HOUR);

    await forEachRun(async (run, its) => {
      const { runId } = run;
      its.end = await endOfRun(runId);
      its.answers.push(await refusalOf(runs.retry(runId)));
      await test.settle();
      its.answers.push(await refusalOf(runs.retryCompensation(runId)));
      await test.settle();
      // So that storing an executed run is observed too, and not only reading one.
      if (run.executed) void execute(test.app.get(FlowExecutor), clock, run, `${runId} again`);
      await test.advance(HOUR);
      // A run may wait for a signal that never comes.
      its.answers.push(await refusalOf(runs.cancel(runId)));
      await test.advance(HOUR);
      Object.assign(its, json(seenOf(runId)), { endAfterRetry: await endOfRun(runId) });
    });

    await withApi(group, clock.now(), database, (_app, get) =>
      forEachRun(async (run, its) => {
        its.after = await viewOf(get, run, run.executed ? `${run.runId} again` : run.runId);
        its.backgroundErrors = errors;
      }),
    );
    return seen;
  } finally {
    await test.close();
  }
}

export const replaysOf = async ({ before, after }, flows) => ({
  before: await replayOf(before.exported, flows),
  after: await replayOf(after.exported, flows),
});
