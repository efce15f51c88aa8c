import { beforeEach, expect, jest, test } from '@jest/globals';
import { FlowEvents, FlowExecutor } from 'bareflow';
import { SimulatedPaymentProvider } from '../../apps/shop/src/payments/simulated-payment-provider.js';
import { ShopSettings } from '../../apps/shop/src/settings.js';
import { loseAnswersOfCourier, openShop, ORDER } from './support.js';

let app, http, get, stock, rowsOf, close;
const open = async (env?) => void ({ app, http, get, stock, rowsOf, close } = await openShop(env));
const order = (changes = {}) =>
  http()
    .post('/orders')
    .send({ ...ORDER, ...changes });

beforeEach(() => open());

test('an order is priced, reserved, charged and confirmed', async () => {
  const { body, headers } = await order().expect(201);

  expect(body.output).toEqual({
    totalCents: 2500,
    chargeId: expect.stringMatching(/^sim_/),
    parcelId: expect.stringMatching(/^parcel_/),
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

  expect((await get('/stats')).steps.charge).toMatchObject({ attempts: 2, failures: 1 });
  expect(rowsOf('simulated_charges')).toMatchObject([{ chargeId: body.output.chargeId }]);
  expect(await get('/ledger')).toHaveLength(1);
});

test('a good card meets failures at the configured rate', async () => {
  await close();
  await open({ SHOP_FAILURE_RATE: '1' });
  await order().expect(201);
  expect((await get('/stats')).steps.charge.retries).toBe(1);
});

test('a declined card is a business error, and is not retried', async () => {
  const { body } = await order({ card: 'declined' }).expect(422);

  expect(body.code).toBe('CARD_DECLINED');
  expect((await get('/stats')).steps.charge.attempts).toBe(1);
  expect((await stock()).tea).toBe(500);
  expect(await get('/ledger')).toEqual([]);
});

test('an outage spends the retries and shows the client no internals', async () => {
  const { text } = await order({ card: 'offline' }).expect(500);

  expect(text).not.toContain('provider');
  expect((await get('/stats')).steps.charge).toMatchObject({ attempts: 3, failures: 3 });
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

test('orders at once never oversell, and a restart keeps the stock and the ledger', async () => {
  const lines = [{ sku: 'teapot', quantity: 1 }];
  const answers = await Promise.all(Array.from({ length: 8 }, () => order({ lines })));
  expect(answers.filter(({ status }) => status === 201)).toHaveLength(5);
  expect((await stock()).teapot).toBe(0);

  await close();
  await open();
  expect((await stock()).teapot).toBe(0);
  expect(await get('/ledger')).toHaveLength(5);
});

test('a run that is repeated under its id has each effect once', async () => {
  const run = () => app.get(FlowExecutor).execute('checkout', ORDER, { runId: 'order-1' });
  expect((await run()).output).toEqual((await run()).output);

  expect((await stock()).tea).toBe(498);
  for (const table of ['simulated_charges', 'ledger', 'parcels', 'outbox'])
    expect(rowsOf(table)).toHaveLength(1);
});

test.each([
  [{ lines: [{ sku: 'tea', quantity: -1 }] }, 400, '"lines.0.quantity" must be >= 1'],
  [{ lines: [{ sku: true, quantity: 1 }] }, 400, '"lines.0.sku" must be string'],
  [{ card: 'visa' }, 400, '"card" must be one of the allowed values'],
  [{ totalCents: 1 }, 400, '"totalCents" is not a declared key'],
  [{ lines: [{ sku: 'cake', quantity: 1 }] }, 422, 'We sell: tea, mug, teapot'],
])('%j is refused with %i', async (changes, status, message) => {
  const { body } = await order(changes).expect(status);
  expect(body.message).toContain(message);
});

test('the metrics count runs and attempts', async () => {
  await order({ card: 'flaky' });
  await order({ card: 'declined' });
  await order({ email: 'customer@mail.invalid' });

  expect(await get('/stats')).toMatchObject({
    runs: { completed: 2, failed: 1 },
    steps: {
      price: { attempts: 3, failures: 0, retries: 0 },
      charge: { attempts: 4, failures: 2, retries: 1 },
      notify: { attempts: 2, failures: 1, retries: 0 },
    },
  });
});

test('a failed shipment refunds the card, then releases the stock', async () => {
  const undone = [];
  app
    .get(FlowEvents)
    .ofType('CompensationEnd')
    .subscribe(({ stepName }) => undone.push(stepName));
  const { body } = await order({ country: 'AQ' }).expect(422);

  expect(body.code).toBe('NO_COURIER');
  expect(undone).toEqual(['charge', 'reserve']);
  expect((await get('/ledger')).map((row) => row.amountCents)).toEqual([-2500, 2500]);
  expect(await stock()).toEqual({ tea: 500, mug: 200, teapot: 5 });
  expect(rowsOf('outbox')).toEqual([]);
});

test('undoing twice refunds and releases once', async () => {
  const run = () =>
    app.get(FlowExecutor).execute('checkout', { ...ORDER, country: 'AQ' }, { runId: 'twice' });
  await expect(run()).rejects.toMatchObject({ code: 'NO_COURIER' });
  await expect(run()).rejects.toMatchObject({ code: 'NO_COURIER' });

  expect(await get('/ledger')).toHaveLength(2);
  expect((await stock()).tea).toBe(500);
});

test('a charge that is never answered is found by its key and refunded', async () => {
  const provider = app.get(SimulatedPaymentProvider);
  const charge = provider.charge.bind(provider);
  jest.spyOn(provider, 'charge').mockImplementation(async (...given) => {
    await charge(...given);
    throw new Error('No answer');
  });
  await order().expect(500);

  expect(rowsOf('simulated_refunds')).toHaveLength(1);
  expect((await get('/ledger')).map((row) => row.amountCents)).toEqual([-2500, 2500]);
});

test('a parcel whose booking is never answered is not refunded', async () => {
  loseAnswersOfCourier(app);
  await order().expect(500);

  expect(rowsOf('parcels')).toHaveLength(1);
  expect((await get('/ledger')).map((row) => row.amountCents)).toEqual([2500]);
  expect((await stock()).tea).toBe(498);
});

test('a shown run holds neither the card nor the address', async () => {
  const result = await app.get(FlowExecutor).execute('checkout', { ...ORDER, card: 'flaky' });
  expect(JSON.stringify(result.trace)).toContain('[masked]');
  expect(JSON.stringify([result, result.trace])).not.toMatch(/flaky|example\.com/);
});

test.each([
  [{ PORT: 'http' }, 'PORT is "http", but must be a whole number from 0 to 65535.'],
  [{ SHOP_FAILURE_RATE: '20' }, 'SHOP_FAILURE_RATE is "20", but must be a number from 0 to 1.'],
])('the settings refuse %j', (env, message) => {
  expect(() => new ShopSettings(env)).toThrow(message);
});

test('/metrics is in the format of Prometheus', async () => {
  await order().expect(201);
  const { text } = await http().get('/metrics').expect(200);
  expect(text).toMatch(/^bareflow_runs_total\{flow="checkout",status="completed".*\} 1$/m);
  expect(text).toMatch(/^bareflow_attempt_duration_count\{flow="checkout",step="charge".*\} 1$/m);
});
