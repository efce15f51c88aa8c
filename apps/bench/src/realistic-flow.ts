// Ten steps as people write them, where the base flow has none of the optional keys.
import { Operation, StepModule, type FlowDefinition, type StepCall } from 'bareflow';
import { check, STEPS } from './measure.js';

/** About 1 KB as JSON. */
export const ORDER = {
  id: 'order-1042',
  placedAt: '2030-01-01T09:30:00.000Z',
  currency: 'EUR',
  customer: { id: 'customer-77', email: 'buyer@example.com', tier: 'gold', verified: true },
  address: { street: '12 Harbour Road', city: 'Rotterdam', postcode: '3011 AB', country: 'NL' },
  lines: Array.from({ length: 8 }, (_, line) => ({
    sku: `SKU-000${line}`,
    title: `Enamel mug, pattern ${line}`,
    quantity: line + 1,
    cents: 1250 + line,
    taxRate: 0.21,
  })),
  tags: ['gift', 'express'],
};

const KEY_LENGTH = 36;

@StepModule('ledger')
export class LedgerSteps {
  #previousKey = '';

  @Operation()
  async post(input: { n: number; order: typeof ORDER; customerId: string }, call: StepCall) {
    const { n, order, customerId } = input;
    const key = call.idempotencyKey;
    check('the length of the idempotency key', key.length, KEY_LENGTH);
    check('the idempotency key being a new one', key !== this.#previousKey, true);
    this.#previousKey = key;
    check('the number of lines in the order', order.lines.length, ORDER.lines.length);
    check('the customer', customerId, ORDER.customer.id);
    return { n: n + 1, entryId: key };
  }

  /** Only a failed run calls it, and that fails the sample. */
  @Operation()
  async reverse({ entryId }: { entryId: string }) {
    return { reversed: entryId };
  }
}

const ledgerSteps = (prefix: string) =>
  Array.from({ length: STEPS / 2 }, (_, index) => ({
    name: `${prefix}${index}`,
    module: 'ledger',
    operation: 'post',
    input: { n: '${n}', order: '${order}', customerId: '${order.customer.id}' },
    output: { n: '${n}' },
    retry: { maxAttempts: 3, delayMillis: 100 },
    timeoutMillis: 30_000,
    compensate: { module: 'ledger', operation: 'reverse', input: { entryId: '${entryId}' } },
  }));

/** `realistic` takes `{ n, order }`, and calls the other flow for the second half of its steps. */
export const REALISTIC_FLOWS = [
  {
    name: 'realistic',
    evaluator: 'path',
    steps: [
      ...ledgerSteps('outer'),
      {
        name: 'rest',
        flow: 'realistic-rest',
        input: { n: '${n}', order: '${order}' },
        output: { n: '${n}' },
      },
    ],
    output: { n: '${n}' },
  },
  { name: 'realistic-rest', evaluator: 'path', steps: ledgerSteps('inner'), output: { n: '${n}' } },
] satisfies FlowDefinition[];
