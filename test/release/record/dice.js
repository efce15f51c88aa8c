import { chance } from '../../fixtures/release-0.1.0/world.js';

export function dice(...seed) {
  let draws = 0;
  const below = (limit) => Math.floor(chance(...seed, draws++) * limit);
  return {
    below,
    pick: (list) => list[below(list.length)],
    maybe: (percent, make) => (below(100) < percent ? make() : {}),
  };
}
