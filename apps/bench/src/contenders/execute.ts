import { isDeepStrictEqual } from 'node:util';
import type { INestApplicationContext } from '@nestjs/common';
import { FlowEvents, FlowExecutor, type FlowDefinition } from 'bareflow';
import { BASE_FLOW, boot, tracedN } from '../app.js';
import { check, STEPS, timeRuns, type Load, type Run } from '../measure.js';
import { ORDER, REALISTIC_FLOWS } from '../realistic-flow.js';
import type { Contender } from './index.js';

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

export function realistic(app: INestApplicationContext): Run {
  const executor = app.get(FlowExecutor);
  return async (n) => tracedN(await executor.execute('realistic', { n, order: ORDER }));
}

const FORMS = { plain, subscribed, withOrder, realistic };

export async function start(settings: Load & { form: keyof typeof FORMS }): Promise<Contender> {
  const app = await boot([BASE_FLOW, ORDER_FLOW, ...REALISTIC_FLOWS]);
  const run = FORMS[settings.form](app);
  return { sample: () => timeRuns(run, settings), close: () => app.close() };
}
