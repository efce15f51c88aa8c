import { FlowExecutor } from 'bareflow';
import { FlowRuns } from 'bareflow/durable';
import { execute, HOUR, START } from '../observe-in-process.js';
import { play, send } from '../observe-stored.js';
import { bytesOf, restore, startWorker, withApi } from '../stored-app.js';
import { dice } from './dice.js';
import { generate } from './flows.js';

const STOPPED_AT = START + HOUR;
const ENCRYPTION = { keys: [{ id: 'one', key: '1'.repeat(64) }] };

const ended = (status) => (event) => event.type === 'FlowEnd' && event.status === status;
const inCall = ({ type, operation }, next) => type === 'InvokeStart' && operation && next > 1;

/**
 * Where runs are stopped. `after` picks an event, given the milliseconds until the next. `offline`
 * is done while no worker is up.
 */
const STOPS = {
  queued: { offline: start },
  'crashed in a call': { after: inCall },
  'crashed in a later call': {
    after: (event, next) => event.path?.includes('/') && inCall(event, next),
  },
  'crashed, then cancelled': { after: inCall, offline: (runs, { runId }) => runs.cancel(runId) },
  waiting: { after: ({ type, reason }) => type === 'FlowSuspended' && reason === 'waiting' },
  'waiting for a signal': { after: ({ type }) => type === 'FlowSuspended', signalled: true },
  'in a retry delay': {
    after: ({ type, delayMillis }) => type.endsWith('Retry') && delayMillis > 1,
  },
  undoing: { after: ({ type }, next) => type === 'CompensationStart' && next > 1 },
  completed: { after: ended('completed') },
  failed: { after: ended('failed') },
  cancelled: { after: ended('cancelled') },
  'failed, then retried': {
    after: ended('failed'),
    retried: true,
    offline: (runs, { runId }) => runs.retry(runId),
  },
  executed: { executed: true },
  'executed too': { executed: true },
};

function start(runs, { flows, input, runId, attributes }) {
  return runs.start(flows[0].name, input, { runId, attributes });
}

function runOf(seed, { executed }, startAt) {
  const { signals, ...run } = generate(seed, { waits: !executed, startAt });
  const { below, maybe } = dice('messages', seed);
  const messages = signals.map(({ signal, key }, index) => ({
    at: startAt + 1 + below(9000),
    signal,
    payload: { value: index },
    options: { key, ...maybe(30, () => ({ id: `id${index % 3}` })) },
  }));
  if (run.cancelAfter) messages.push({ at: startAt + run.cancelAfter });
  return { ...run, executed, startAt, messages: executed ? [] : messages };
}

function actionsOf(test, run, until) {
  const begin = run.executed
    ? () => void execute(test.app.get(FlowExecutor), test.clock, run, run.runId)
    : () => start(test.runs, run);
  const messages = run.messages.map((each) => ({
    at: each.at,
    act: () => send(test.runs, run.runId, each),
  }));
  return [{ at: run.startAt, act: begin }, ...messages].filter(({ at }) => at < until);
}

/** Tries a run alone, to learn how long after its start it stands as `stop` wants, if it ever does. */
async function ageAtStop(seed, stop) {
  if (stop.executed) return 600_000;
  if (!stop.after) return 0;
  const run = runOf(seed, stop, START);
  if (stop.signalled && !run.messages.some(({ signal }) => signal)) return undefined;
  const { test, seenOf } = await startWorker({ runs: [run] }, START);
  try {
    await play(test, actionsOf(test, run, Infinity));
    await test.advance(HOUR);
    const { events } = JSON.parse(JSON.stringify(seenOf(run.runId)));
    if (stop.retried) await test.runs.retry(run.runId);
    const fitting = events.filter((event, index) =>
      stop.after(event, (events[index + 1]?.timestamp ?? Infinity) - event.timestamp),
    );
    const chosen = dice('stop', seed).pick(fitting);
    return chosen && chosen.timestamp + 1 - START;
  } catch (error) {
    if (['NOT_RETRYABLE', 'RUN_ENDED'].includes(error.code)) return undefined;
    throw error;
  } finally {
    await test.close();
  }
}

/** A store with one run for each way to stop, as a killed worker leaves it. */
export async function makeStore(index) {
  const runs = [];
  let seed = 10_000 + index * 1000;
  for (const [name, stop] of Object.entries(STOPS)) {
    let age;
    while (age === undefined) age = await ageAtStop(++seed, stop);
    runs.push({ ...runOf(seed, stop, STOPPED_AT - age), stop: name });
  }
  const group = {
    file: `store-${index}.db`,
    stoppedAt: STOPPED_AT,
    encryption: index % 5 === 4 ? ENCRYPTION : undefined,
    runs,
  };

  const { test, database } = await startWorker(group, START);
  await play(
    test,
    runs.flatMap((run) => actionsOf(test, run, STOPPED_AT)),
  );
  await test.advance(STOPPED_AT - test.clock.now());
  const left = restore(bytesOf(database));
  await test.close();

  // Leases go by real time. These ran out in 1970, whatever a later machine's clock says.
  left.exec('update bareflow_runs set lease_until = 1 where lease_until is not null');
  await withApi(group, STOPPED_AT, left, async (app) => {
    for (const run of runs) await STOPS[run.stop].offline?.(app.get(FlowRuns), run);
  });
  group.runs = runs.map(({ messages, ...run }) => ({
    ...run,
    later: messages.filter(({ at }) => at >= STOPPED_AT),
  }));
  return { group, bytes: bytesOf(left) };
}
