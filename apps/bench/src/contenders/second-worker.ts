import { bootDurable, type Backing } from './durable.js';
import type { Contender } from './index.js';

/** Works on the runs that another process starts and times. */
export async function start(backing: Backing): Promise<Contender> {
  const { app } = await bootDurable(backing);
  return { sample: async () => ({}), close: () => app.close() };
}
