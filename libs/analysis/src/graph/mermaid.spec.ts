import { expect, test } from '@jest/globals';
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
