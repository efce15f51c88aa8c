import type { FlowExecutor } from 'bareflow';
import type { LeaderBoard } from 'bareflow/contest';
import type { PackingTask } from './boxes.js';

/** An order on which the three strategies differ, and each has something to improve. */
export const SAMPLE: PackingTask = {
  lines: [
    { sku: 'mug', quantity: 8 },
    { sku: 'teapot', quantity: 8 },
    { sku: 'tea', quantity: 15 },
  ],
};

/** Gives the console a contest to show. A restart finds it, and adds none. */
export async function packSampleOrder(flows: FlowExecutor, board: LeaderBoard): Promise<void> {
  const earlier = await board.getRankings('packing', { limit: 1 });
  if (earlier.length === 0) await flows.execute('pack-order', SAMPLE);
}
