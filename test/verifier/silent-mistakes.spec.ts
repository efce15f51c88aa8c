import { expect, test } from '@jest/globals';
import { DefaultStepEvaluator } from '../../libs/core/src/index.js';
import { checkFiles, DECLARED, expectMarked, yaml } from './support.js';

const PATH = 'evaluator: path';
const EXPRESSION = '«error not-a-placeholder»';
const UNREAD = '«error unread-placeholder»';

test.each(
  ['', PATH, DECLARED, 'inputSchema: { additionalProperties: true }'].flatMap((head) =>
    ['id > 500', 'id>=0.5', 'id.total < 5', 'id == 1', '!ok', 'ok && id'].map((text) => [
      text,
      head,
    ]),
  ),
)('finds the condition %s under "%s"', (text, head) =>
  expectMarked(
    yaml(
      head,
      `CALL, when: ${EXPRESSION}"\${${text}}"`,
      `switch: { value: ${EXPRESSION}"\${${text}}", cases: {} }`,
      `repeat: { while: ${EXPRESSION}"\${${text}}", maxIterations: 2, steps: [{ CALL }] }`,
    ),
  ),
);

test.each([
  `CALL, unless: ${EXPRESSION}"\${not v}"`,
  `CALL, input: { x: ${EXPRESSION}"\${v + 1}" }`,
  `CALL, output: { x: ${EXPRESSION}"\${v * v}" }`,
  `waitFor: { signal: ${UNREAD}@who }`,
  `waitFor: { signal: ${UNREAD}"paid-\${id}" }`,
  `switch: { value: @v, cases: { ${UNREAD}"\${a}": [] } }`,
  `forEach: { items: @v, as: ${UNREAD}@a, indexAs: ${UNREAD}@b, steps: [{ CALL }] }`,
  `CALL, output: { ${UNREAD}"\${a}": 1 }`,
  'flow: «error unknown-flow»@a',
  'CALL, input: { x: «warning changed-number»12e3456 }',
  'CALL, input: { x: [«warning changed-number»1e-999, «warning changed-number»12345678901234567890.5] }',
])('finds %s', (step) => expectMarked(yaml('', 'CALL, output: { v: 1 }', step)));

test('finds a placeholder in sensitive, and in a call without a catalog', () =>
  expectMarked(yaml(`sensitive: [${UNREAD}@a]`, `module: ${UNREAD}@m, operation: ${UNREAD}@o`), {
    moduleResolver: undefined,
  }));

test.each([
  ['', 'CALL, when: "${needs approval?}"', []],
  ['inputSchema: { properties: { "age > 18": {} } }', 'CALL, when: "${age > 18}"', []],
  [PATH, `CALL, when: '\${row["age > 18"]}'`, []],
  ['', 'CALL, when: "${terms and conditions}"', ['not-a-placeholder']],
  ['', 'CALL, input: { x: "${price(net)}" }', ['not-a-placeholder']],
  ['', 'CALL, input: { "${name}": Ada }', ['unread-placeholder']],
  ['name: "f ${x}"', 'CALL, description: "Reads ${x}"', ['unread-placeholder']],
  ['', 'CALL, input: { x: [1.5, -3, 0, "1.10"] }', []],
  ...['1.10', '1e3', '0x1F', '+5', '0.0', '1e30', '3.14159265358979323846'].map((number) => [
    '',
    `CALL, input: { x: ${number} }`,
    ['changed-number'],
  ]),
])('passes under strict: %s %s', async (head, step, notes) => {
  const found = await checkFiles([yaml(head, step)], { strict: true });
  expect(
    found.filter(({ code }) => code !== 'needs-input').map((each) => [each.severity, each.code]),
  ).toEqual(notes.map((code) => ['info', code]));
});

test("leaves expressions to an app's own evaluator", () =>
  expectMarked(yaml('', 'CALL, when: "${id > 5}"'), {
    evaluator: new (class extends DefaultStepEvaluator {})(),
  }));

test('does not repeat a number that is a credential', async () => {
  const found = await checkFiles([yaml('', 'CALL, input: { pin: 0x7BEEF }')]);
  expect(found.map(({ code }) => code)).toContain('changed-number');
  expect(JSON.stringify(found)).not.toMatch(/7BEEF|507631/);
});
