import { createHash } from 'node:crypto';
import { BusinessException, SystemException } from '../../libs/core/src/index.js';

/** A number in [0, 1) that depends on its arguments alone, and not on the order of asking. */
export function chance(...parts) {
  return createHash('sha1').update(JSON.stringify(parts)).digest().readUInt32BE() / 2 ** 32;
}

const KEYS = ['a', 'b', 'c', 'd'];
const BLOCKS = ['steps', 'switch', 'repeat', 'parallel', 'parallel', 'forEach', 'forEach', 'flow'];
const COMPARISONS = ['equals', 'greaterThan', 'atLeast', 'lessThan', 'atMost'];
const INPUT = { yes: true, no: false, list: [1, 2, 3, 4], a: 1 };

/**
 * A random nested flow with its sub-flows. Step names are unique across all of them.
 *
 * With `timeouts: false` and no failing calls, nothing in the flow can fail. `processKeys` adds
 * `race`, `catch`, `finally`, `commit`, the small steps, conditions as data and durations, and
 * `parks` adds entries that park. The first step of each `finally` is a plain call.
 */
export function randomFlows(
  seed,
  { timeouts = true, depth = 3, processKeys = false, parks = false } = {},
) {
  const input = processKeys ? { ...INPUT, limit: 2, pause: '25ms' } : INPUT;
  let draws = 0;
  const below = (limit) => Math.floor(chance(seed, draws++) * limit);
  const pick = (list) => list[below(list.length)];
  const maybe = (percent, make) => (below(100) < percent ? make() : {});
  /** With `processKeys`, an odd number of milliseconds is written as a duration. */
  const time = (key, millis) =>
    processKeys && millis % 2 === 1
      ? { [key]: millis === 25 ? '${pause}' : `${millis}ms` }
      : { [`${key}Millis`]: millis };
  const timeout = (percent, most) =>
    timeouts ? maybe(percent, () => time('timeout', 1 + below(most))) : {};
  const read = () => `\${${pick([...KEYS, 'item'])}}`;

  const flows = [];
  const stepsByName = new Map();
  let names = 0;
  const named = (body) => {
    const step = { name: `s${names++}`, ...body };
    stepsByName.set(step.name, step);
    return step;
  };

  const retry = () => ({
    retry: {
      maxAttempts: 1 + below(3),
      ...time('delay', below(20)),
      multiplier: 2,
      jitter: 0.5,
      ...(processKeys && { maxDelay: '${pause}' }),
    },
  });
  const onError = (...actions) => ({
    onError: {
      action: pick(actions),
      ...maybe(50, () => ({ output: { [pick(KEYS)]: '${errorKind}' } })),
    },
  });
  const compensate = () => ({
    compensate: {
      module: 'world',
      operation: 'undo',
      input: { value: '${value}' },
      ...maybe(30, retry),
      ...maybe(25, () => ({ whenUnknown: true })),
      ...timeout(10, 60),
    },
  });
  const call = () => ({
    module: 'world',
    operation: 'work',
    input: { x: read(), y: read() },
    output: { [pick(KEYS)]: '${value}' },
    ...maybe(35, retry),
    ...maybe(60, compensate),
    ...maybe(20, () => onError('STOP', 'CONTINUE', 'RETRY')),
    ...timeout(12, 80),
  });

  /** Whether an `exit` may stand in what is being generated. */
  let mayExit = true;
  const exiting = (allowed, make) => {
    const before = mayExit;
    mayExit = allowed;
    const made = make();
    mayExit = before;
    return made;
  };
  const condition = () =>
    pick([
      { value: read(), isSet: below(2) === 0 },
      { value: '${limit}', [COMPARISONS[draws % COMPARISONS.length]]: below(4) },
      { any: [{ value: read(), in: [1, 2, 'p'] }, { not: '${no}' }] },
      { all: ['${yes}', { value: '${list}', notEquals: [1, 2] }] },
    ]);
  const smallStep = () =>
    pick([
      { set: { [pick(KEYS)]: read() } },
      { set: { [pick(KEYS)]: pick(['${errorCode}', '${errorDetails}', '${errorPath}']) } },
      { fail: { code: pick(['NO', 'OTHER']), details: { seen: read() } } },
      { sleep: pick([`${below(40)}ms`, '${pause}']) },
      mayExit ? { exit: true } : { set: {} },
    ]);
  const entry = (left) => ({
    ...maybe(40, () => ({ kinds: [pick(['business', 'system'])] })),
    ...maybe(15, () => ({ codes: [pick(['NO', 'TIMEOUT', 'FLOW_TIMEOUT'])] })),
    ...(parks && below(100) < 35
      ? { park: true }
      : { steps: list(left).slice(0, 2), ...maybe(30, () => ({ rethrow: true })) }),
  });
  /** Handlers nest at most twice, which keeps a flow finite. */
  let handlerDepth = 0;
  function handlers(percent, left) {
    if (!processKeys || handlerDepth === 2) return {};
    const share = percent / 3 ** handlerDepth++;
    const cleanUp = () => [named({ module: 'world', operation: 'work' }), step(left)];
    const made = {
      ...maybe(share, () => ({ catch: Array.from({ length: 1 + below(2) }, () => entry(left)) })),
      ...maybe(share, () => ({ finally: exiting(false, cleanUp).slice(0, 1 + below(2)) })),
    };
    handlerDepth--;
    return made;
  }

  const list = (left) => Array.from({ length: 1 + below(3) }, () => step(left));
  const blocks = {
    steps: (left) => ({ steps: list(left) }),
    parallel: (left) => ({ parallel: exiting(false, () => [step(left), ...list(left)]) }),
    race(left) {
      const race = exiting(false, () => [step(left), ...list(left).slice(0, 2)]);
      for (const each of race)
        Object.assign(
          each,
          maybe(40, () => ({ then: [step(0)] })),
        );
      return { race };
    },
    switch: (left) => ({
      switch: {
        value: pick(['${yes}', '${no}', read()]),
        cases: {
          true: list(left),
          null: list(left),
          ...(processKeys && names % 2 === 1 && { false: [] }),
        },
        default: list(left),
      },
    }),
    repeat(left) {
      const [round, more] = [`round${names}`, `more${names}`];
      const count = named({
        module: 'world',
        operation: 'count',
        input: { round: `\${${round}}`, rounds: 1 + below(3) },
        output: { [round]: '${round}', [more]: '${more}' },
      });
      const flag = `\${${more}}`;
      const goesOn = processKeys && names % 2 === 1 ? { value: flag, equals: true } : flag;
      return { repeat: { while: goesOn, maxIterations: 3, steps: [...list(left), count] } };
    },
    forEach: (left) => ({
      forEach: {
        items: pick(['${list}', '${list}', ['p', 'q'], []]),
        concurrency: processKeys && below(3) === 0 ? '${limit}' : 1 + below(3),
        steps: exiting(false, () => list(left)),
        ...maybe(70, () => ({ collect: { [`all${names}`]: read() } })),
      },
    }),
    flow: (left) => ({
      flow: exiting(true, () => flow(list(left), 20, 150)).name,
      input: { ...input, a: read() },
      output: { [pick(KEYS)]: '${result}' },
    }),
  };

  function step(left) {
    const test = () => (processKeys && below(2) === 0 ? condition() : pick(['${yes}', '${no}']));
    const shared = {
      ...maybe(15, () => ({ [pick(['when', 'unless'])]: test() })),
      ...(processKeys && maybe(12, () => ({ commit: true }))),
      ...handlers(left === 0 ? 12 : 22, Math.max(0, left - 2)),
    };
    if (left === 0 || below(100) < 45) {
      if (processKeys && below(100) < 25) return named({ ...shared, ...smallStep() });
      return named({ ...shared, ...(below(100) < 15 ? { sleep: { millis: below(40) } } : call()) });
    }
    const handler = maybe(25, () => onError('STOP', 'CONTINUE', 'CONTINUE'));
    const kind = pick(processKeys ? [...BLOCKS, 'race', 'race', 'race'] : BLOCKS);
    return named({ ...shared, ...blocks[kind](left - 1), ...handler });
  }

  function flow(steps, timeoutPercent, mostMillis) {
    const own = handlers(20, 0);
    const definition = {
      name: `flow${flows.length}`,
      steps,
      ...own,
      output: { result: read() },
      ...maybe(15, () => onError('STOP', 'CONTINUE', 'RETRY')),
      ...timeout(timeoutPercent, mostMillis),
    };
    flows.push(definition);
    return definition;
  }

  const root = flow([step(depth), ...list(depth)], 15, 400);
  return { flow: root, flows, input, stepsByName };
}

/**
 * What a call of a random flow does: after `millis`, it throws `error` or returns `value`.
 *
 * `seed` decides the outcome and `timingSeed` the timing, so that one can vary without the other.
 */
export function behaviourOf(
  operation,
  input,
  call,
  { seed, timingSeed = seed, failureRate = 0, processKeys = false },
) {
  const place = [operation, call.path, call.attempt];
  const pace = chance(timingSeed, 'pace', ...place);
  const millis = pace < 0.2 ? 0 : Math.floor(chance(timingSeed, 'millis', ...place) * 60);
  const heedsSignal = chance(seed, 'heeds', ...place) < 0.5;
  if (chance(seed, 'fails', ...place) < failureRate) {
    const Failure = chance(seed, 'kind', ...place) < 0.4 ? BusinessException : SystemException;
    const options = processKeys && pace > 0.8 ? { retryAfterMillis: 30 } : {};
    return { millis, heedsSignal, error: new Failure(`${call.path} failed`, options) };
  }
  if (operation !== 'count') {
    return { millis, heedsSignal, value: { value: Math.floor(chance(call.path, input) * 1e9) } };
  }
  const round = (input.round ?? 0) + 1;
  const more = round < input.rounds;
  return { millis, heedsSignal, value: { round: more ? round : null, more } };
}

/** An invoker for random flows. `calls` lists each call, with `ended` and `returned` once known. */
export function randomWorld(clock, options) {
  const calls = [];
  async function invoke(_module, operation, input, call) {
    const { millis, heedsSignal, error, value } = behaviourOf(operation, input, call, options);
    const record = { ...call, operation, input, started: clock.now() };
    calls.push(record);
    options.onCall?.(record);
    try {
      if (millis > 0) await clock.sleep(millis, heedsSignal ? call.signal : undefined);
      if (error) throw error;
      record.returned = value;
      record.timedOut = call.signal.reason?.code === 'TIMEOUT';
      return value;
    } finally {
      record.ended = clock.now();
    }
  }
  return { calls, invoker: { invoke } };
}
