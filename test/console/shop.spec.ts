import { expect, test } from '@jest/globals';
import { placeSampleOrders } from '../../apps/shop/src/demo/sample-orders.js';
import { SimulatedOutage } from '../../apps/shop/src/demo/simulated-outage.js';
import { openShop } from '../shop/support.js';

test("the shop's console starts with orders that completed, were undone, and can be retried", async () => {
  const { app, runs, get, http } = await openShop();
  await placeSampleOrders(runs, app.get(SimulatedOutage));
  await placeSampleOrders(runs, app.get(SimulatedOutage));
  await http().get('/bareflow/').expect(200).expect('content-type', /html/);
  const order = (id) => get(`/bareflow/api/runs/order-${id}`);

  expect((await get('/bareflow/api/runs')).runs).toHaveLength(3);
  expect((await order(1040)).status).toBe('completed');
  expect((await order(1041)).steps).toContainEqual(
    expect.objectContaining({ step: 'checkout/charge', state: 'undone' }),
  );
  expect(await order(1042)).toMatchObject({ status: 'failed', can: { retry: true } });

  await runs.retry('order-1042');
  await runs.signal('order-1042', 'delivered', { signedBy: 'a neighbour' });
  expect((await runs.result('order-1042')).output.delivered).toBe(true);
});
