import { isDeepStrictEqual } from 'node:util';
import type { INestApplicationContext } from '@nestjs/common';
import { FlowEvents, FlowExecutor, type FlowDefinition } from 'bareflow';
import { BASE_FLOW, boot, tracedN } from '../app.js';
import { check, STEPS, timeRuns, type Load, type Run } from '../measure.js';
import type { Contender } from './index.js';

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

const BOTH = { n: '${n}', order: '${order}' };
const ORDER_FLOW: FlowDefinition = {
  name: 'order',
  steps: BASE_FLOW.steps.map((step) => ({
    ...step,
    operation: 'carry',
    input: BOTH,
    output: BOTH,
  })),
  output: BOTH,
};

export function plain(app: INestApplicationContext): Run {
  const executor = app.get(FlowExecutor);
  return async (n) => tracedN(await executor.execute('base', { n }));
}

function subscribed(app: INestApplicationContext): Run {
  const executor = app.get(FlowExecutor);
  let stepEnds = 0;
  app.get(FlowEvents).events$.subscribe(({ type }) => {
    if (type === 'StepEnd') stepEnds++;
  });
  return async (n) => {
    stepEnds = 0;
    const result = await executor.execute('base', { n });
    check('the number of StepEnd events', stepEnds, STEPS);
    return tracedN(result);
  };
}

function withOrder(app: INestApplicationContext): Run {
  const executor = app.get(FlowExecutor);
  return async (n) => {
    const result = await executor.execute('order', { n, order: ORDER });
    const order = result.output.order as typeof ORDER;
    check('the last line of the order', order.lines.at(-1)?.sku, ORDER.lines.at(-1)?.sku);
    // Comparing all of it each time would be a large part of what is timed.
    if (n % 1000 === 0) check('the order being unchanged', isDeepStrictEqual(order, ORDER), true);
    return tracedN(result);
  };
}

const FORMS = { plain, subscribed, withOrder };

export async function start(settings: Load & { form: keyof typeof FORMS }): Promise<Contender> {
  const app = await boot([BASE_FLOW, ORDER_FLOW]);
  const run = FORMS[settings.form](app);
  return { sample: () => timeRuns(run, settings), close: () => app.close() };
}
