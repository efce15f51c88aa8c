import { BASE_FLOW, boot } from '../app.js';
import { check, liveBytes, STEPS } from '../measure.js';
import { plain } from './execute.js';
import type { Contender } from './index.js';

const READINGS = 10;

export async function start({ runs }: { runs: number }): Promise<Contender> {
  const app = await boot([BASE_FLOW]);
  const run = plain(app);
  const heapAfter = async (count: number) => {
    for (let n = 0; n < count; n++) check('n', await run(n), n + STEPS);
    return liveBytes();
  };
  return {
    async sample() {
      const warm = await heapAfter(runs / 50);
      let highest = 0;
      for (let reading = 0; reading < READINGS; reading++) {
        highest = Math.max(highest, await heapAfter(runs / READINGS));
      }
      return { warmMegabytes: warm / 1e6, highestMegabytes: highest / 1e6 };
    },
    close: () => app.close(),
  };
}
