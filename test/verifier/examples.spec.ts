import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { compile } from '../../libs/core/src/internal.js';
import { FlowYamlParser } from '../../libs/runtime/src/index.js';
import { catalogOf, checkFiles, expectMarked } from './support.js';

const folder = new URL('../../flows/', import.meta.url);
const files = readdirSync(folder).filter((file) => file.endsWith('.yaml'));
const texts = files.map((file) => readFileSync(new URL(file, folder), 'utf8'));

// The shop's boot checks these names against its real services.
const modules = {};
for (const text of texts) {
  for (const node of compile(new FlowYamlParser().parse(text)).nodes) {
    for (const call of [node, node.compensate])
      if (call?.module) (modules[call.module] ??= {})[call.operation] = {};
  }
}
modules.payments.charge = {
  input: z.object({ card: z.string(), amountCents: z.number() }),
  output: z.object({ chargeId: z.string() }),
};
const options = { moduleResolver: catalogOf(modules) };

test('the example flows give no finding', async () => {
  expect(files.length).toBeGreaterThanOrEqual(3);
  expect(await checkFiles(texts, options)).toEqual([]);
});

const COUNTRY = "input: { country: '${country}' }";
const country = (value) => [COUNTRY, `input: { country: ${value} }`];
const PRODUCTS = '        - name: products\n';
const branch = (name, key) =>
  `            - { name: ${name}, module: catalog, operation: save, output: { ${key}: 1 } }\n`;

test.each([
  ['checkout', '{ maxAttempts: 3', '{ «error unknown-key»max_attempts: 3'],
  ['checkout', 'onError:', '«error unknown-key»OnError:'],
  ['checkout', 'maxAttempts: 3', 'maxAttempts: «error invalid-value»0'],
  ['checkout', 'timeout: 5s', 'timeoutMillis: «error invalid-value»5s'],
  ['checkout', 'timeout: 5s', 'timeout: «error invalid-value»5000'],
  ['checkout', 'name: ship', 'name: «error duplicate-step»charge'],
  ['checkout', 'operation: book', 'operation: book\n    «error duplicate-key»operation: book'],
  ['checkout', 'module: payments', 'module: «error unknown-module»payment'],
  ['checkout', 'operation: refund', 'operation: «error unknown-operation»refnud'],
  ['tracked-order', 'flow: checkout', 'flow: «error unknown-flow»checkuot'],
  ['sync-catalog', 'evaluator: path', 'evaluator: «error unknown-evaluator»paths'],
  ['tracked-order', 'flow: checkout', 'flow: «error flow-cycle»tracked-order'],
  ['checkout', ...country("«error unknown-name»'${contry}'")],
  ['checkout', ...country("«error set-later»'${notified}'")],
  ['checkout', /\n {6}output: \{ notified: false \}(.*notified: )/s, '$1«warning maybe-unset»'],
  [
    'sync-catalog',
    PRODUCTS,
    `        - name: both\n          parallel:\n${branch('a', 'n')}${branch('b', '«warning branch-conflict»n')}${PRODUCTS}`,
  ],
  [
    'sync-catalog',
    /evaluator: path(.*products: )(.*more: )(.*sku: )(.*priceCents: )/s,
    '$1«warning stale-output»$2«warning stale-output»$3«warning dotted-placeholder»$4«warning dotted-placeholder»',
  ],
  ['checkout', ...country("«warning embedded-placeholder»'to ${country}'")],
  ['checkout', ...country("{ code: «warning nested-placeholder»'${country}' }")],
  ['sync-catalog', 'while: ${more}', 'while: «error not-a-placeholder»more'],
  ['sync-catalog', "'${product.sku}'", "«error invalid-placeholder»'${product..sku}'"],
  [
    'checkout',
    "input: { card: '${card}', amountCents: '${totalCents}' }",
    "«error missing-input»input: { card: '${card}' }",
  ],
  ['checkout', "chargeId: '${chargeId}'", "chargeId: «error unknown-output»'${id}'"],
  ['tracked-order', "country: '${country}'", "«error unknown-input»region: '${country}'"],
  ['checkout', ...country("«warning literal-credential»'https://shop:hunter22@courier.example'")],
  [
    'checkout',
    'output: { parcelId:',
    "output: { «warning unmasked-secret»apiKey: '${key}', parcelId:",
  ],
])('a mistake planted in %s is found at its place (%#)', async (name, sound, mistake) => {
  const at = files.indexOf(`${name}.yaml`);
  const planted = texts[at].replace(sound, mistake);
  expect(planted).toContain('«');
  await expectMarked(texts.with(at, planted), options);
});
