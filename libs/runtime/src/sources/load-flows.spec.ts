import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { loadFlows, readFlowSources } from './load-flows.js';

let root;
beforeEach(() => void (root = mkdtempSync(join(tmpdir(), 'flows-'))));
afterEach(() => rmSync(root, { recursive: true }));

const flow = (name, operation = 'o') => ({ name, steps: [{ name: 's', module: 'm', operation }] });
function save(path, content) {
  const file = join(root, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}

test.each([
  ['a folder', () => dirname(save('a.yaml', flow('a')))],
  ['a file', () => save('a.flow', flow('a'))],
  ['a definition', () => flow('a')],
])('%s resolves its flow and nothing else', (_, source) => {
  const flows = loadFlows([source(), source()]);
  expect(flows.names()).toEqual(['a']);
  expect(flows.resolve('a')).toEqual(flow('a'));
  expect(Object.isFrozen(flows.resolve('a').steps[0])).toBe(true);
  expect(flows.resolve('constructor')).toBeUndefined();
});

test('reads sub-folders and extensions in any case, and survives a loop of links', () => {
  save('a.YML', flow('a'));
  save('deep/b.Json', flow('b'));
  save('README.md', '# no flow');
  symlinkSync(root, join(root, 'deep/loop'));
  expect(loadFlows([root]).names()).toEqual(['a', 'b']);
});

test('a Kubernetes ConfigMap loads its current version once', () => {
  save('..old/a.yaml', flow('a', 'old'));
  save('..new/a.yaml', flow('a', 'new'));
  symlinkSync('..new', join(root, '..data'));
  symlinkSync('..data/a.yaml', join(root, 'a.yaml'));
  expect(readFlowSources([root])).toMatchObject({
    definitions: [flow('a', 'new')],
    diagnostics: [],
  });
});

test('lists the problems of all sources together', () => {
  const [one, two] = [save('1.yaml', flow('a')), save('2.yaml', flow('a', 'other'))];
  save('3.yaml', '');
  symlinkSync('nowhere', join(root, '4.yaml'));
  const sources = [root, 'no-such-flows', { name: 'b' }, null];
  expect(readFlowSources(sources).diagnostics).toMatchObject([
    { code: 'empty-file' },
    { code: 'unreadable-source' },
    {
      message: expect.stringContaining(resolve('no-such-flows')),
      suggestion: expect.stringMatching(/nest-cli\.json.*COPY/),
    },
    { code: 'missing-key', file: 'flow "b"' },
    { message: expect.stringContaining('flows[3]') },
    { code: 'duplicate-flow', message: expect.stringContaining(`${one}:1 and ${two}:1`) },
  ]);
  expect(() => loadFlows(sources)).toThrow('6 problems');
});

test("another parser's answers and throws are reported with the file", () => {
  const files = [save('1.json', { name: 'a' }), save('2.json', '{')];
  const parser = { parse: (bytes) => JSON.parse(bytes.toString()) };
  expect(readFlowSources([root], { parser }).diagnostics.map(({ file }) => file)).toEqual(files);
});
