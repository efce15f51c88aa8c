import { expect, test } from '@jest/globals';
import { EXPENSE_FLOW } from '../../../../test/support/expense-flow.js';
import { compile } from '../../../core/src/internal.js';
import { toMermaid } from './mermaid.js';

const call = (name, more?) => ({ name, module: 'm', operation: 'o', ...more });

/** The arrows, with each node as the first line of its label. */
function arrowsOf(step) {
  const chart = toMermaid(compile({ name: 'f', steps: [step] }));
  const nodes = [...chart.matchAll(/^ +(n\d+)[[({/]+"([^"<]*)/gm)];
  const labels = Object.fromEntries(nodes.map(([, id, label]) => [id, label]));
  return [...chart.matchAll(/^ +(n\d+) -\.?->(?:\|"(.*)"\|)? (n\d+)$/gm)]
    .map(([, from, label = '', to]) => `${labels[from]} -${label}> ${labels[to]}`)
    .join('; ');
}

test.each([
  [call('a', { compensate: call('u') }), 'f -> a; a -undo> m.o; a -> end'],
  [call('a', { when: true }), 'f -> when true; when true -run> a; a -> end; when true -skip> end'],
  [{ name: 'a', sleep: { millis: 1 } }, 'f -> a; a -> end'],
  [{ name: 'a', waitFor: { signal: 's' } }, 'f -> a; a -> end'],
  [{ name: 'a', flow: 'g' }, 'f -> a; a -> end'],
  [{ name: 'g', steps: [call('a'), call('b')] }, 'f -> a; a -> b; b -> end'],
  [
    { name: 'p', parallel: [call('a'), call('b')] },
    'f -> all at once; all at once -> a; all at once -> b; a -> all done; b -> all done; all done -> end',
  ],
  [
    { name: 's', switch: { value: 'v', cases: { x: [call('a')] }, default: [] } },
    'f -> switch v; switch v -case x> a; a -> end; switch v -default> end',
  ],
  [
    { name: 'e', forEach: { items: 'v', steps: [call('a')] } },
    'f -> for each item of v; for each item of v -next> a; a -> for each item of v; for each item of v -done> end',
  ],
  [
    { name: 'r', repeat: { while: 'v', maxIterations: 2, steps: [call('a')] } },
    'f -> repeat, at most 2 times; repeat, at most 2 times -> a; a -> while v; while v -again> repeat, at most 2 times; while v -done> end',
  ],
])('draws %j', (step, arrows) => expect(arrowsOf(step)).toBe(arrows));

test('a name stays text', () => {
  expect(toMermaid(compile({ name: '"]\n<b>`%%é direction TB', steps: [] }))).toContain(
    'n0(["#34;#93;#65533;#60;b#62;#96;#37;#37;é direction#32;TB"])',
  );
});

/** Every arrow, with whole labels as a reader sees them. A dotted one is `..>`, and a box `[title]`. */
function readChart(flow) {
  const chart = toMermaid(compile({ name: 'f', ...flow }));
  const decode = (text) =>
    text.replaceAll('<br/>', ', ').replaceAll(/#(\d+);/g, (_, code) => String.fromCodePoint(+code));
  const parts = [...chart.matchAll(/^ +(?:(n\d+)|subgraph (b\d+) )[[({/\\]+"([^"]*)/gm)];
  const labels = new Map(
    parts.map(([, node, box, text]) => [node ?? box, box ? `[${text}]` : text]),
  );
  return [...chart.matchAll(/^ +(\w+) -(\.?)->(?:\|"(.*)"\|)? (\w+)$/gm)].map(
    ([, from, dot, label, to]) =>
      decode(`${labels.get(from)} ${dot ? '..' : '--'}${label ?? ''}> ${labels.get(to)}`),
  );
}

test('draws a race, handlers and the point of no return', () => {
  const pay = 'pay, work.echo, timeout 5s, point of no return';
  expect(readChart(EXPENSE_FLOW)).toEqual([
    'expense --> init, set approver',
    'init, set approver --> when ${amount} > 500',
    'when ${amount} > 500 --run> first to end wins',
    'first to end wins --> approved, wait for approve',
    'approved, wait for approve --> approved won',
    'first to end wins --> rejected, wait for reject',
    'rejected, wait for reject --> rejected won',
    'rejected won --> refuse, fail REJECTED',
    'first to end wins --> overdue, sleep 5d',
    'overdue, sleep 5d --> overdue won',
    'overdue won --> giveUp, exit',
    `approved won --> ${pay}`,
    `when \${amount} > 500 --skip> ${pay}`,
    `${pay} ..catch ACCOUNT_CLOSED> tell, work.echo`,
    `${pay} ..catch system error> park`,
    `${pay} --> unlock, work.echo`,
    'tell, work.echo --> unlock, work.echo',
    `${pay} ..on error or cancel> unlock, work.echo`,
    'unlock, work.echo --> archive, work.echo',
    'giveUp, exit --> archive, work.echo',
    '[expense] ..on error or cancel> archive, work.echo',
    'archive, work.echo --> end',
  ]);
});

const set = (name, more?) => ({ name, set: {}, ...more });
const exit = { name: 'x', exit: true };
const fail = { name: 'x', fail: {} };

test.each([
  [
    'a skipped step passes its finally by',
    [set('a', { when: false, finally: [set('z')] })],
    'f --> when false; when false --run> a, set; a, set --> z, set; a, set ..on error or cancel> z, set; z, set --> end; when false --skip> end',
  ],
  [
    'an exit leaves through the finally around it, and not to the next step',
    [{ name: 'g', steps: [exit], finally: [set('z')] }, set('b')],
    'f --> x, exit; x, exit --> z, set; [g] ..on error or cancel> z, set; b, set --> end; z, set --after exit> end',
  ],
  [
    'a fail goes on only through an onError',
    [{ name: 'g', steps: [fail], onError: { action: 'CONTINUE' } }],
    'f --> x, fail; [g, on error CONTINUE] ..on error> end',
  ],
  [
    'a rethrow does not go on, and an entry without steps does',
    [
      set('a', {
        catch: [
          { kinds: ['business'], codes: ['A', 'B'], steps: [set('h')], rethrow: true },
          { steps: [] },
        ],
      }),
    ],
    'f --> a, set; a, set ..catch business error A or B> h, set; h, set --> rethrow; a, set --> end; a, set ..catch any error> end',
  ],
  [
    'a skipped alternative does not win',
    [{ name: 'r', race: [set('a', { unless: true })] }],
    'f --> first to end wins; first to end wins --> unless true; unless true --skip> does not compete; unless true --run> a, set; a, set --> a won; a won --> end; first to end wins --all skipped> end',
  ],
  [
    'an empty case',
    [{ name: 's', switch: { value: 'v', cases: { a: [] } } }],
    'f --> switch v; switch v --case a> end',
  ],
])('%s', (_, steps, arrows) => expect(readChart({ steps }).join('; ')).toBe(arrows));

test.each([
  [call('a', { timeout: '${limit}' }), 'a, m.o, timeout ${limit}'],
  [call('a', { timeoutMillis: 5 }), 'a, m.o, timeout 5 ms'],
  [{ name: 'a', sleep: '${pause}' }, 'a, sleep ${pause}'],
  [
    { name: 'a', forEach: { items: 'v', concurrency: '${n}', steps: [] } },
    'for each item of v, ${n} at a time',
  ],
  [
    call('a', {
      when: { any: [{ value: '${a}', equals: '5' }, { not: { value: '${b}', in: [5] } }] },
    }),
    'when ${a} = "5" or not (${b} in [5])',
  ],
])('labels %j', (step, label) => expect(readChart({ steps: [step] })[0]).toBe(`f --> ${label}`));

test('codes, keys and operands stay text', () => {
  const chartWith = (text) => {
    const steps = [
      { name: 'r', race: [{ name: text, set: { [text]: 1 }, finally: [set('z')] }] },
      { name: 'x', fail: { code: text }, when: { value: text, equals: text } },
      { name: 's', sleep: text, catch: [{ codes: [text], steps: [] }] },
    ];
    return toMermaid(compile({ name: text, steps, finally: [set('y')] }));
  };
  const syntaxOf = (chart) => chart.replaceAll(/"([\w .,]|#\d+;|<br\/>)*"/g, '""');
  expect(syntaxOf(chartWith('"]|\nend\n<b>%%'))).toBe(syntaxOf(chartWith('plain')));
});

test('draws limits, children and the way to the next generation', () => {
  const concurrency = [
    { key: '${tenant}', limit: 2 },
    { name: 'crm', limit: 1, holdWhileWaiting: true, onFull: 'reject' },
  ];
  const rateLimit = { name: 'crm', key: '${tenant}', limit: 10, per: '1s', burst: 5 };
  const steps = [
    call('page', { rateLimit }),
    { name: 'save', run: { flow: 'g' }, timeout: '1h' },
    { name: 'tell', run: { flow: 'h', wait: false } },
    { name: 'again', continueAs: {} },
  ];
  const start =
    'f, 2 at once for each ${tenant}, 1 at once (crm), held while waiting, more are rejected';
  const page = 'page, m.o, 10 per 1s for each ${tenant} (crm), burst 5';
  expect(readChart({ concurrency, steps })).toEqual([
    `${start} --> ${page}`,
    `${page} --> save, run g, timeout 1h`,
    'save, run g, timeout 1h --> tell, start h',
    'tell, start h --> again, continue as a new generation',
    `again, continue as a new generation ..next generation> ${start}`,
  ]);
});

test('the start names the schedules', () => {
  const schedules = [
    { name: 'nightly', cron: '0 2 * * *', timeZone: 'Europe/Berlin' },
    { name: 'often', cron: '@hourly' },
  ];
  expect(readChart({ schedules, steps: [call('a')] })[0]).toBe(
    'f, nightly at 0 2 * * * Europe/Berlin, often at @hourly UTC --> a, m.o',
  );
});
