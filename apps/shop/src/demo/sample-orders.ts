import { FlowFailedException } from 'bareflow';
import type { FlowRuns } from 'bareflow/durable';
import { runIdOf, type Order } from '../orders/order.js';
import type { SimulatedOutage } from './simulated-outage.js';

const ORDER: Order = {
  email: 'customer@example.com',
  card: 'good',
  lines: [{ sku: 'mug', quantity: 1 }],
};

/** Gives the console runs that ended in different ways. A restart finds them, and adds none. */
export async function placeSampleOrders(runs: FlowRuns, outage: SimulatedOutage): Promise<void> {
  const place = async (orderId: string, changes: Partial<Order>, signedBy?: string) => {
    const runId = runIdOf(orderId);
    if (await runs.get(runId)) return;
    await runs.start('tracked-order', { ...ORDER, ...changes }, { runId });
    const expected = (error: unknown) => {
      if (!(error instanceof FlowFailedException || hasEndedAlready(error))) throw error;
    };
    // A signal that comes before its wait is kept.
    if (signedBy) await runs.signal(runId, 'delivered', { signedBy }).catch(expected);
    await runs.result(runId).catch(expected);
  };

  await place('1040', { card: 'flaky' }, 'a neighbour');
  await place('1041', { card: 'flaky', country: 'AQ' });
  await outage.during(runIdOf('1042'), () => place('1042', {}));
}

const hasEndedAlready = (error: unknown) => (error as { code?: unknown }).code === 'RUN_ENDED';
