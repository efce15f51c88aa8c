import { dice } from './dice.js';

const KEYS = ['a', 'b', 'c', 'd'];
const BLOCKS = ['steps', 'switch', 'repeat', 'parallel', 'forEach', 'flow', 'flow'];
const ODD_NAMES = ['a/b', 'x[0]', '50%', 'back\\slash', 'say "hi"', 'a.b c', 'é✓', '<b>#;', '%2F]'];
const CARD = '4242-4242-4242';

/** A random nested flow, first in `flows`, with an input and the signals that it waits for. */
export function generate(seed, { waits = false, startAt }) {
  const { below, pick, maybe } = dice('flow', seed);
  const flows = [];
  const signals = [];
  let names = 0;
  const secret = below(100) < 30;
  /** How often, in percent, a placeholder gives a value of the wrong type. */
  const wrong = pick([0, 0, 4, 12]);
  const hurried = pick([0, 8, 8, 25]);
  const undone = pick([0, 40, 80]);
  const input = {
    yes: true,
    no: false,
    list: [1, 2, 3],
    a: 1,
    b: 'two',
    c: null,
    d: 4,
    card: CARD,
    order: { id: 7, lines: [{ sku: 'tea' }], 'x.y': 1 },
    pause: 120,
    due: startAt + 2500,
  };
  const passedOn = Object.fromEntries(Object.keys(input).map((key) => [key, `\${${key}}`]));

  const named = (body) => ({ name: `${below(8) ? 's' : pick(ODD_NAMES)}${names++}`, ...body });
  const orWrong = (...right) => pick(below(100) < wrong ? ['${order}', '${b}'] : right);
  const timeout = (percent, most) =>
    maybe(percent, () => ({ timeoutMillis: 2 + 2 * below(most / 2) }));
  const retry = () => ({
    retry: {
      maxAttempts: 1 + below(4),
      ...maybe(80, () => ({ delayMillis: below(pick([200, 2500])) })),
      ...maybe(50, () => ({ multiplier: pick([1.5, 2]) })),
      ...maybe(20, () => ({ maxDelayMillis: 2500 })),
      ...maybe(60, () => ({ jitter: pick([0.1, 0.5, 1]) })),
    },
  });
  function onError(...actions) {
    const action = pick(actions);
    const why = pick(['${errorKind}', '${errorCode}', '${errorMessage}', '${a}']);
    return {
      onError: {
        action,
        ...maybe(action === 'RETRY' ? 50 : 0, () => ({ delayMillis: below(1500) })),
        ...maybe(50, () => ({ output: { [pick(KEYS)]: why } })),
      },
    };
  }
  const leafOnError = (percent) =>
    maybe(percent, () => onError('STOP', 'CONTINUE', 'CONTINUE', 'RETRY'));

  function flow(depth, isRoot) {
    const definition = { name: `flow-${seed}-${flows.length}` };
    flows.push(definition);
    const byPath = below(2) === 0;
    const plain = (scope) => `\${${pick([...KEYS, ...scope])}}`;
    const read = (scope) =>
      byPath && below(2)
        ? pick([
            '${order.lines[0].sku}',
            '${order["x.y"]}',
            '${list.length}',
            '${order.gap.deeper}',
            `${plain(scope)} of \${order.lines} $\${kept}`,
            { inner: [plain(scope), 1] },
          ])
        : pick([plain(scope), plain(scope), plain(scope), 5, 'text']);
    const answer = () =>
      pick([
        '${value}',
        '${value}',
        '${value}',
        '${box}',
        '${a}',
        ...(byPath ? ['${box.items[1]}', '${context:a}', 'got ${value}'] : []),
      ]);
    const card = () => maybe(secret ? 40 : 0, () => ({ card: '${card}' }));

    const call = (scope) => ({
      module: 'world',
      operation: 'work',
      ...maybe(90, () => ({ input: { x: read(scope), y: read(scope), ...card() } })),
      ...maybe(85, () => ({
        output: {
          [pick(KEYS)]: answer(),
          ...maybe(secret ? 30 : 0, () => ({ pass: '${token}' })),
        },
      })),
      ...maybe(40, retry),
      ...maybe(undone, () => ({
        compensate: {
          module: 'world',
          operation: 'undo',
          input: { value: answer(), ...card() },
          ...maybe(30, retry),
          ...maybe(35, () => ({ whenUnknown: true })),
          ...timeout(15, 1000),
        },
      })),
      ...leafOnError(20),
      ...timeout(18, 1200),
    });
    const sleep = () => ({
      sleep: pick([
        { millis: below(3000) },
        { millis: pick([0, below(300)]) },
        { millis: orWrong('${pause}') },
        { until: orWrong('${due}') },
        { until: pick([startAt + below(4000), new Date(startAt + below(4000)).toISOString()]) },
      ]),
      ...leafOnError(15),
    });
    function waitFor(scope) {
      const signal = pick(['paid', 'packed', `signal${names}`]);
      const key = pick([
        undefined,
        undefined,
        'k',
        orWrong('${order.id}', '${d}'),
        ...scope.map((name) => `\${${name}}`),
      ]);
      const keys =
        key === undefined ? [undefined, undefined] : key === 'k' ? ['k'] : [1, 2, 3, 4, 7];
      for (const each of keys) if (below(100) < 80) signals.push({ signal, key: each });
      return {
        waitFor: { signal, ...(key !== undefined && { key }) },
        output: { [pick(KEYS)]: '${value}' },
        ...timeout(70, 9000),
        ...maybe(25, retry),
        ...leafOnError(35),
      };
    }

    const list = (left, scope) =>
      Array.from({ length: pick([1, 2, 2, 3]) }, () => step(left, scope));
    const blocks = {
      steps: (left, scope) => ({ steps: list(left, scope) }),
      parallel: (left, scope) => ({ parallel: [step(left, scope), ...list(left, scope)] }),
      switch: (left, scope) => ({
        switch: {
          value: orWrong('${yes}', '${no}', '${c}', plain(scope)),
          cases: { true: list(left, scope), [pick(['null', '1', 'false'])]: list(0, scope) },
          ...maybe(80, () => ({ default: list(left, scope) })),
        },
      }),
      repeat(left, scope) {
        const [round, more] = [`round${names}`, `more${names}`];
        const count = named({
          module: 'world',
          operation: 'count',
          input: { round: `\${${round}}`, rounds: 1 + below(3) },
          output: { [round]: '${round}', [more]: '${more}' },
        });
        const steps = [...list(left, scope), count];
        return { repeat: { while: orWrong(`\${${more}}`), maxIterations: pick([2, 3, 3]), steps } };
      },
      forEach(left, scope) {
        const naming = maybe(40, () => ({ as: 'line', indexAs: 'at' }));
        const inner = [...scope, ...(naming.as ? ['line', 'at'] : ['item'])];
        return {
          forEach: {
            items: orWrong('${list}', '${list}', [1, 2], [1, 2], []),
            ...naming,
            ...maybe(70, () => ({ concurrency: 1 + below(3) })),
            steps: list(left, inner),
            ...maybe(70, () => ({ collect: { [pick([...KEYS, 'all'])]: read(inner) } })),
          },
        };
      },
      flow: (left, scope) => ({
        flow: flow(left, false).name,
        input: { ...passedOn, a: read(scope) },
        ...maybe(85, () => ({ output: { [pick(KEYS)]: '${result}' } })),
      }),
    };

    function step(left, scope) {
      const guard = maybe(20, () => ({
        [pick(['when', 'unless'])]: orWrong('${yes}', '${no}', '${yes}', '${no}', true, false),
      }));
      if (left === 0 || below(100) < 42) {
        const kind = below(100);
        const leaf = kind < 14 ? sleep : waits && kind < 32 ? waitFor : call;
        return named({ ...guard, ...leaf(scope) });
      }
      const handler = maybe(35, () => onError('STOP', 'CONTINUE', 'CONTINUE', 'CONTINUE'));
      return named({ ...guard, ...blocks[pick(BLOCKS)](left - 1, scope), ...handler });
    }

    const properties = Object.fromEntries(Object.keys(input).map((key) => [key, {}]));
    return Object.assign(definition, {
      ...(byPath ? { evaluator: 'path' } : maybe(20, () => ({ evaluator: 'flat' }))),
      ...maybe(secret ? 70 : 0, () => ({ sensitive: pick([['card'], ['card', 'pass'], ['b']]) })),
      // A sub-flow's schema may refuse the `a` that it is given.
      ...maybe(waits ? 0 : 15, () => ({
        inputSchema: {
          type: 'object',
          required: ['a'],
          properties: { ...properties, a: { type: ['number', 'string'] } },
        },
      })),
      steps: [...(isRoot ? [step(0, []), step(depth, [])] : []), ...list(depth, [])],
      ...maybe(isRoot ? 90 : 100, () => ({ output: { result: read([]), ...card() } })),
      ...leafOnError(isRoot ? 25 : 50),
      ...timeout(hurried, isRoot ? 7000 : 2500),
    });
  }

  flow(pick([1, 2, 2, 3]), true);
  const world = {
    seed,
    failureRate: pick([0, 0.05, 0.1, 0.2, 0.35]),
    oddRate: pick([0, 0, 0.15]),
    instant: pick(['never', 'never', 'sync', 'promise']),
  };
  const attributes = pick([{}, { tenant: 'acme' }]);
  const cancel = maybe(18, () => ({ cancelAfter: 1 + below(3000) }));
  return { runId: `run/${seed}:`, flows, input, attributes, world, signals, ...cancel };
}
