import type { FlowEvents } from 'bareflow';
import type { Order } from '../orders/order.js';
import { formatTrace } from './format-trace.js';

/** The card forces a retry and the address a fallback, so that one trace shows both. */
const FIRST_ORDER: Order = {
  email: 'customer@mail.invalid',
  card: 'flaky',
  lines: [{ sku: 'tea', quantity: 2 }],
};

/** Prints the trace of every run from now on, places one order, and says what to try next. */
export async function giveTour(url: string, events: FlowEvents): Promise<void> {
  events.ofType('FlowEnd').subscribe((run) => console.log(`\n${formatTrace(run)}\n`));

  console.log(`The shop is at ${url}. Its payments and mail are simulated.\n`);
  const body = JSON.stringify(FIRST_ORDER);
  console.log(`POST /orders ${body}`);
  const response = await fetch(`${url}/orders`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  });
  console.log(`${response.status} ${await response.text()}\n`);

  const next: Order = { ...FIRST_ORDER, email: 'customer@example.com', card: 'declined' };
  console.log(`Try a declined card next (the others are good, flaky and offline):
  curl ${url}/orders -H 'content-type: application/json' -d '${JSON.stringify(next)}'
Then look at /metrics, /stock and /ledger. Ctrl+C stops the shop.`);
}
