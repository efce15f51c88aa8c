import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { NestFactory } from '@nestjs/core';
import { FlowEvents, FlowExecutor } from 'bareflow';
import request from 'supertest';
import { ShopDatabase } from '../../apps/shop/src/database/shop-database.js';
import { giveTour } from '../../apps/shop/src/demo/tour.js';
import { ShopSettings } from '../../apps/shop/src/settings.js';
import { ShopModule } from '../../apps/shop/src/shop.module.js';

const ORDER = {
  email: 'customer@example.com',
  card: 'good',
  lines: [
    { sku: 'tea', quantity: 2 },
    { sku: 'mug', quantity: 1 },
  ],
};

let app, dataFolder;

async function open(env = {}) {
  const settings = new ShopSettings({ SHOP_DATA: dataFolder, SHOP_FAILURE_RATE: '0', ...env });
  app = await NestFactory.create(ShopModule.with(settings), { logger: false, abortOnError: false });
  await app.listen(0, '127.0.0.1');
}

const order = (changes = {}) =>
  request(app.getHttpServer())
    .post('/orders')
    .send({ ...ORDER, ...changes });
const get = async (path) => (await request(app.getHttpServer()).get(path).expect(200)).body;
const stock = async () =>
  Object.fromEntries((await get('/stock')).map((row) => [row.sku, row.available]));
const rowsOf = (table) => app.get(ShopDatabase).all(`SELECT * FROM ${table}`);

beforeEach(async () => {
  dataFolder = mkdtempSync(join(tmpdir(), 'bareflow-shop-'));
  await open();
});

afterEach(async () => {
  jest.restoreAllMocks();
  await app.close();
  rmSync(dataFolder, { recursive: true });
});

test('an order is priced, reserved, charged and confirmed', async () => {
  const { body, headers } = await order().expect(201);

  expect(body.output).toEqual({
    totalCents: 2500,
    chargeId: expect.stringMatching(/^sim_/),
    notified: true,
  });
  expect(await stock()).toEqual({ tea: 498, mug: 199, teapot: 5 });
  expect(await get('/ledger')).toEqual([
    { orderId: body.runId, chargeId: body.output.chargeId, amountCents: 2500 },
  ]);
  expect(rowsOf('outbox')).toMatchObject([
    { recipient: ORDER.email, text: expect.stringContaining('$25.00') },
  ]);
  expect(headers['server-timing']).toContain('charge');
});

test('a lost answer is retried, and the card is charged once', async () => {
  const { body } = await order({ card: 'flaky' }).expect(201);

  expect((await get('/metrics')).steps.charge).toMatchObject({ attempts: 2, failures: 1 });
  expect(rowsOf('simulated_charges')).toMatchObject([{ chargeId: body.output.chargeId }]);
  expect(await get('/ledger')).toHaveLength(1);
});

test('a good card meets failures at the configured rate', async () => {
  await app.close();
  await open({ SHOP_FAILURE_RATE: '1' });
  await order().expect(201);
  expect((await get('/metrics')).steps.charge.retries).toBe(1);
});

test('a declined card is a business error, and is not retried', async () => {
  const { body } = await order({ card: 'declined' }).expect(422);

  expect(body.code).toBe('CARD_DECLINED');
  expect((await get('/metrics')).steps.charge.attempts).toBe(1);
  expect(await get('/ledger')).toEqual([]);
});

test('an outage spends the retries and shows the client no internals', async () => {
  const { text } = await order({ card: 'offline' }).expect(500);

  expect(text).not.toContain('provider');
  expect((await get('/metrics')).steps.charge).toMatchObject({ attempts: 3, failures: 3 });
});

test('a bounced mail falls back, and the order stands', async () => {
  const { body } = await order({ email: 'customer@mail.invalid' }).expect(201);

  expect(body.output.notified).toBe(false);
  expect(await get('/ledger')).toHaveLength(1);
});

test('an order that is short of one product takes none of the others', async () => {
  const { body } = await order({ lines: [...ORDER.lines, { sku: 'teapot', quantity: 6 }] }).expect(
    422,
  );

  expect(body.code).toBe('OUT_OF_STOCK');
  expect(await stock()).toEqual({ tea: 500, mug: 200, teapot: 5 });
});

test('orders at once never oversell, and a restart fills the shelves and keeps the ledger', async () => {
  const lines = [{ sku: 'teapot', quantity: 1 }];
  const answers = await Promise.all(Array.from({ length: 8 }, () => order({ lines })));
  expect(answers.filter(({ status }) => status === 201)).toHaveLength(5);
  expect((await stock()).teapot).toBe(0);

  await app.close();
  await open();
  expect((await stock()).teapot).toBe(5);
  expect(await get('/ledger')).toHaveLength(5);
});

test('a run that is repeated under its id has each effect once', async () => {
  const run = () => app.get(FlowExecutor).execute('checkout', ORDER, { runId: 'order-1' });
  expect((await run()).output).toEqual((await run()).output);

  expect((await stock()).tea).toBe(498);
  for (const table of ['simulated_charges', 'ledger', 'outbox'])
    expect(rowsOf(table)).toHaveLength(1);
});

test.each([
  [{ lines: [{ sku: 'tea', quantity: -1 }] }, 400, 'order/lines/0/quantity must be >= 1'],
  [{ lines: [{ sku: true, quantity: 1 }] }, 400, 'order/lines/0/sku must be string'],
  [{ card: 'visa' }, 400, 'order/card must be one of good, flaky, declined, offline'],
  [{ totalCents: 1 }, 400, 'unknown key "totalCents"'],
  [{ lines: [{ sku: 'cake', quantity: 1 }] }, 422, 'We sell: tea, mug, teapot'],
])('%j is refused with %i', async (changes, status, message) => {
  const { body } = await order(changes).expect(status);
  expect(body.message).toContain(message);
});

test('the metrics count runs and attempts', async () => {
  await order({ card: 'flaky' });
  await order({ card: 'declined' });
  await order({ email: 'customer@mail.invalid' });

  expect(await get('/metrics')).toMatchObject({
    runs: { completed: 2, failed: 1 },
    steps: {
      price: { attempts: 3, failures: 0, retries: 0 },
      charge: { attempts: 4, failures: 2, retries: 1 },
      notify: { attempts: 2, failures: 1, retries: 0 },
    },
  });
});

test('the tour prints a trace with a retry and a fallback, and a curl line', async () => {
  const log = jest.spyOn(console, 'log').mockImplementation(() => {});
  const url = await app.getUrl();
  await giveTour(url, app.get(FlowEvents));

  const printed = log.mock.calls.join('\n');
  expect(printed).toMatch(/charge +#1 .* failed .*\n +charge +#2 .* ok/);
  expect(printed).toContain('fallback {"notified":false}');
  expect(printed).toContain(`curl ${url}/orders`);
});

test.each([
  [{ PORT: 'http' }, 'PORT is "http", but must be a whole number from 0 to 65535.'],
  [{ SHOP_FAILURE_RATE: '20' }, 'SHOP_FAILURE_RATE is "20", but must be a number from 0 to 1.'],
])('the settings refuse %j', (env, message) => {
  expect(() => new ShopSettings(env)).toThrow(message);
});
