import { dice } from './dice.js';

function* mapsIn(value) {
  if (typeof value !== 'object' || value === null) return;
  if (!Array.isArray(value)) yield value;
  for (const each of Object.values(value)) yield* mapsIn(each);
}

const VALUES = [null, true, -1, 0, 1.5, [], ['a'], {}, { a: 1 }, '', 'text', '${a}', '2', 'retry'];
const KEYS = [
  'retry',
  'sleep',
  'steps',
  'flow',
  'compensate',
  'timeoutMillis',
  'when',
  'x-a',
  'other',
];
const PLACEHOLDERS = [
  '${ordr}',
  '${lists}',
  '${order.id}',
  'a ${a}',
  '${a',
  '${}',
  '${a[}',
  '${a} > 1',
  '${item}',
  '${all}',
  '${pass}',
  '${line}',
  '${result}',
  '${errorKind}',
  '${context:a}',
  { in: '${a}' },
];

/** A copy of `flows` with up to three mistakes. */
export function withMistakes(seed, original) {
  const { below, pick } = dice('mistakes', seed);
  const flows = JSON.parse(JSON.stringify(original));
  const misspelt = (word) => {
    const at = below(word.length);
    return word.slice(0, at) + pick(['', 'x', word[at] + word[at]]) + word.slice(at + 1);
  };
  const mapWith = (key) => pick([...mapsIn(flows)].filter((map) => map[key] != null)) ?? {};
  const anyField = () => {
    const map = pick([...mapsIn(flows)].filter((each) => Object.keys(each).length > 0));
    return [map, pick(Object.keys(map))];
  };
  const set = (map, key, value) => (map[key] = JSON.parse(JSON.stringify(value)));

  const inMeaning = [
    () => set(mapWith('x'), 'x', pick(PLACEHOLDERS)),
    () => set(mapWith('y'), 'y', pick(PLACEHOLDERS)),
    () => set(mapWith('result'), 'result', pick(PLACEHOLDERS)),
    () => set(mapWith('operation'), pick(['when', 'unless']), pick(PLACEHOLDERS)),
    () => set(mapWith('module'), 'module', misspelt('world')),
    () => set(mapWith('operation'), 'operation', pick([misspelt('work'), 'undo', 'count'])),
    () => set(mapWith('flow'), 'flow', pick([flows[0].name, misspelt(original.at(-1).name)])),
    () => set(pick(flows), 'evaluator', pick(['flat', 'path', 'paht'])),
    () => set(mapWith('x'), pick(['password', 'apiKey']), pick(['${b}', 'correct-horse-9'])),
    () => set(mapWith('operation'), 'name', mapWith('operation').name ?? 's0'),
    () => set(mapWith('flow'), 'input', { a: 1, lsit: [] }),
    () => set(mapWith('flow'), 'output', { a: '${reslt}' }),
    () => set(pick(flows), 'inputSchema', pick([{ type: 'objet' }, { properties: { a: {} } }])),
  ];
  const inForm = [
    () => set(...anyField(), pick(VALUES)),
    () => set(anyField()[0], pick(KEYS), pick(VALUES)),
    () => Reflect.deleteProperty(...anyField()),
    () => {
      const [map, key] = anyField();
      map[misspelt(key)] = map[key];
      delete map[key];
    },
  ];
  for (let left = 1 + below(3); left > 0; left--) pick(pick([inMeaning, inForm]))();
  return flows;
}

/** A mistake that only a file can have. */
export function withBadText(seed, text) {
  const edits = [
    [/^ {2}/m, '\t'],
    [/^steps:/m, 'name: twice\nsteps:'],
    [/^steps:/m, 'metadata: { id: ${a} }\nsteps:'],
    [/^steps:/m, 'metadata: { id: 01234 }\nsteps:'],
    [/^steps:/m, 'metadata: *nowhere\nsteps:'],
    [/$/, '---\nname: second\n'],
  ];
  return text.replace(...dice('text', seed).pick(edits));
}

/** A copy of `flows` that is still valid, but no longer does the same. */
export function edited(seed, original) {
  const { pick } = dice('edit', seed);
  const flows = JSON.parse(JSON.stringify(original));
  const { steps } = pick(flows);
  pick([
    () => steps.reverse(),
    () => steps.push({ name: 'added', module: 'world', operation: 'work' }),
    () => (steps[0].when = false),
    () => Object.assign(pick([...mapsIn(flows)].filter((map) => 'x' in map)) ?? {}, { x: 0 }),
    () => (flows[0].output = { result: 'other' }),
  ])();
  return flows;
}
