import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { FlowDefinitionException } from '../../../core/src/index.js';
import { FlowYamlParser } from './flow-parser.js';
import { diagnose, sourceOf } from './source-map.js';

const CLEAN = `name: 注文
steps:
  - name: charge
    module: payments
    operation: charge
    retry: { maxAttempts: 3, delayMillis: 5 }
    onError: { action: CONTINUE }
`;
const STEP = { name: 'charge', module: 'payments', operation: 'charge' };
const EXPECTED = {
  name: '注文',
  steps: [{ ...STEP, retry: { maxAttempts: 3, delayMillis: 5 }, onError: { action: 'CONTINUE' } }],
};
const parse = (content, limits) => new FlowYamlParser({ limits }).parse(content, 'a.yaml');

function problemsIn(content, limits) {
  try {
    parse(content, limits);
  } catch (error) {
    if (error instanceof FlowDefinitionException) return error.diagnostics;
    throw error;
  }
  return [];
}

describe('files as people save them', () => {
  const utf16 = () => Buffer.from(`\uFEFF${CLEAN}`, 'utf16le');
  const merged =
    'x-a: &a { maxAttempts: 3, delayMillis: 9 }\nx-b: &b { maxAttempts: 7 }\n' +
    CLEAN.replace('maxAttempts: 3, delayMillis: 5', 'delayMillis: 5, <<: [*a, *b]');

  test.each([
    ['a clean file', CLEAN],
    ['a BOM in text', `\uFEFF${CLEAN}`],
    ['a BOM in bytes', Buffer.from(`\uFEFF${CLEAN}`)],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR', CLEAN.replaceAll('\n', '\r')],
    ['UTF-16LE', utf16()],
    ['UTF-16BE', utf16().swap16()],
    ['document marks and comments', `# top\n---\n${CLEAN}# end\n---\n`],
    ['a YAML 1.1 directive', `%YAML 1.1\n---\n${CLEAN}`],
    ['JSON indented with tabs', JSON.stringify(EXPECTED, null, '\t')],
    ['anchors and merge keys', merged],
    ['a lower-case action', CLEAN.replace('CONTINUE', 'continue')],
    ['quoted numbers', CLEAN.replace('3', '"3"')],
    ['an empty input', `${CLEAN}    input:\n`],
  ])('%s', (_, content) => expect(parse(content)).toEqual(EXPECTED));

  const bomb = Array.from({ length: 12 }, (_, n) =>
    n === 0
      ? 'x-0: &a0 [x]'
      : `x-${n}: &a${n} [${Array(9)
          .fill(`*a${n - 1}`)
          .join()}]`,
  ).join('\n');

  test.each([
    ['tab-indent', 3, /tab/, CLEAN.replace('  - name', '\t- name')],
    ['tab-indent', 4, /tab/, CLEAN.replace('    module', '\tmodule')],
    ['unquoted-placeholder', 8, /quotes/, CLEAN + '    input: { id: ${id} }'],
    ['encoding', 8, /0xE9/, Buffer.concat([Buffer.from(`${CLEAN}# caf`), Buffer.from([0xe9, 10])])],
    ['encoding', 1, /UTF-16/, Buffer.from('name: a', 'utf16le')],
    ['lossy-integer', 8, /9007199254740993/, `${CLEAN}    input: { id: 9007199254740993 }`],
    ['lossy-integer', 8, /01234/, `${CLEAN}    input: { zip: 01234 }`],
    ['several-documents', 8, /several/, `${CLEAN}---\n${CLEAN}`],
    ['empty-file', 1, /empty/, ''],
    ['empty-file', 1, /empty/, '# nothing\n---\n'],
    ['limit', 7, /aliases.*maxFlowBytes/, bomb],
    ['limit', 1, /maxValueDepth/, '['.repeat(100_000)],
    ['invalid-alias', 8, /own anchor/, `${CLEAN}metadata: &m { self: *m }`],
    ['invalid-alias', 8, /No anchor/, `${CLEAN}metadata: *m`],
    ['invalid-merge', 8, /map/, `${CLEAN}metadata: { <<: 3 }`],
    ['duplicate-key', 8, /line 1/, `${CLEAN}name: again`],
    ['syntax', 4, /no-break/, CLEAN.replace('module: ', 'module:\u00A0')],
    ['syntax', 3, /no-break/, CLEAN.replace('  - ', '\u00A0 - ')],
    ['syntax', 8, /no-break/, `${CLEAN}    input: { id:\u00A01 }`],
    ['syntax', 1, /Markdown/, `\`\`\`yaml\n${CLEAN}\`\`\``],
    ['syntax', 1, /comments/, `// orders\n${JSON.stringify(EXPECTED)}`],
    ['syntax', 8, /tag/, `${CLEAN}description: !Ref x`],
    ['syntax', 8, /key/, `${CLEAN}description: {{ x }}`],
  ])('%s on line %i, saying %s', (code, line, message, content) => {
    expect(problemsIn(content)[0]).toMatchObject({
      code,
      line,
      file: 'a.yaml',
      message: expect.stringMatching(message),
    });
  });
});

test('reports every problem, each at its key or value', () => {
  const text = CLEAN.replace('onError', 'OnError').replace('3', '0');
  expect(problemsIn(text)).toMatchObject([
    { code: 'invalid-value', line: 6, column: 27, sourceLine: text.split('\n')[5] },
    { code: 'unknown-key', line: 7, column: 5, suggestion: 'Did you mean "onError"?' },
  ]);
});

test('keys are text as written, and __proto__ is one of them', () => {
  const { input } = parse(`${CLEAN}    input: { __proto__: { a: 1 }, 01: no, "<<": 2 }`).steps[0];
  expect(JSON.stringify(input)).toBe('{"__proto__":{"a":1},"01":"no","<<":2}');
});

test('inside a text, a no-break space, a fence and slashes are only text', () => {
  const text = `${CLEAN}description: |\n  \`\`\`\n  // a\nmetadata:\n  a: Note:\u00A0b\n  c: // d`;
  expect(parse(text)).toMatchObject({
    description: '```\n// a\n',
    metadata: { a: 'Note:\u00A0b', c: '// d' },
  });
});

test('the size limit counts bytes', () => {
  const maxFlowBytes = Buffer.byteLength(CLEAN);
  expect(problemsIn(CLEAN, { maxFlowBytes })).toEqual([]);
  expect(problemsIn(CLEAN, { maxFlowBytes: maxFlowBytes - 1 })).toMatchObject([{ code: 'limit' }]);
});

test('an anchor can be used any number of times within the limit', () => {
  const keys = Array.from({ length: 5000 }, (_, n) => `  k${n}: *v`).join('\n');
  expect(parse(`${CLEAN}x-v: &v 1\nmetadata:\n${keys}`).metadata.k4999).toBe(1);
});

test('a definition remembers where it was written', () => {
  const problem = { code: 'c', message: 'm', at: ['steps', 0, 'operation'] };
  const definition = parse(CLEAN);
  expect(sourceOf(definition)).toEqual({ file: 'a.yaml', text: CLEAN });
  expect(diagnose(definition, problem, 'warning')).toMatchObject({
    severity: 'warning',
    line: 5,
    column: 16,
  });
  expect(diagnose(EXPECTED, problem)).toEqual({
    severity: 'error',
    code: 'c',
    message: 'm',
    file: 'flow "注文"',
  });
});

test('damaged files give a diagnosis, never a crash', () => {
  const piece = fc.constantFrom(
    ...'{}[]:,-?&*!|>"\'#%\n\t '.split(''),
    '<<: ',
    '&a ',
    '*a',
    '---\n',
    '${',
    '? ',
  );
  const damaged = fc
    .array(fc.tuple(fc.nat(CLEAN.length), fc.nat(6), piece), { maxLength: 5 })
    .map((edits) =>
      edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), CLEAN),
    );
  const soup = fc.array(piece).map((pieces) => pieces.join(''));
  fc.assert(
    fc.property(fc.oneof(damaged, soup, fc.uint8Array(), fc.anything()), (content) => {
      for (const { message } of problemsIn(content))
        expect(message).not.toMatch(/cannot be parsed/);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
