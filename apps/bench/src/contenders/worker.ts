import { bootDurable, type DurableSetup } from './durable.js';
import type { Contender } from './index.js';

/** Works on the runs that another process starts and times. */
export async function start(setup: DurableSetup): Promise<Contender> {
  const { app } = await bootDurable(setup);
  return { sample: async () => ({}), close: () => app.close() };
}
