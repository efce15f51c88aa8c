import {
  costOf,
  MILLILITRES,
  SIZES,
  sizesThatHold,
  volumeOf,
  type Box,
  type Item,
} from './boxes.js';

/** Shares items out among boxes of one capacity, which each item fits by itself. */
export type Strategy = (items: readonly Item[], capacity: number) => Item[][];

const fits = (box: readonly Item[], item: Item, capacity: number) =>
  volumeOf(box) + MILLILITRES[item] <= capacity;

const descending = (items: readonly Item[]) =>
  items.toSorted((one, other) => MILLILITRES[other] - MILLILITRES[one]);

export const nextFit: Strategy = (items, capacity) => {
  const boxes: Item[][] = [];
  for (const item of items) {
    const open = boxes.at(-1);
    if (open && fits(open, item, capacity)) open.push(item);
    else boxes.push([item]);
  }
  return boxes;
};

export const largestFirst: Strategy = (items, capacity) => {
  const boxes: Item[][] = [];
  for (const item of descending(items)) {
    const roomy = boxes.find((box) => fits(box, item, capacity));
    if (roomy) roomy.push(item);
    else boxes.push([item]);
  }
  return boxes;
};

export const fullestBox: Strategy = (items, capacity) => {
  const boxes: Item[][] = [];
  const left = descending(items);
  while (left.length > 0) {
    // Subset sum: one choice of items for each volume that can be reached.
    const choices = new Map<number, Item[]>([[0, []]]);
    for (const item of left) {
      for (const [volume, chosen] of Array.from(choices)) {
        const more = volume + MILLILITRES[item];
        if (more <= capacity && !choices.has(more)) choices.set(more, [...chosen, item]);
      }
    }
    const fullest = choices.get(Math.max(...choices.keys()))!;
    for (const item of fullest) left.splice(left.indexOf(item), 1);
    boxes.push(fullest);
  }
  return boxes;
};

/** The first try: large boxes, which are the cheapest by the litre. */
export const pack = (strategy: Strategy, items: readonly Item[]): Box[] =>
  strategy(items, SIZES.large.millilitres).map((items) => ({ size: 'large', items }));

/** Empties the boxes with these numbers, tries their items in every size, and keeps the cheapest. */
export function repack(
  strategy: Strategy,
  boxes: readonly Box[],
  numbers: readonly number[],
): Box[] {
  const loose = boxes.filter((_, index) => numbers.includes(index + 1));
  const items = loose.flatMap((box) => box.items);
  const largest = Math.max(0, ...items.map((item) => MILLILITRES[item]));
  const tries = sizesThatHold(largest).map((size) =>
    strategy(items, SIZES[size].millilitres).map((items) => ({
      size: sizesThatHold(volumeOf(items))[0]!,
      items,
    })),
  );
  const [cheapest] = [loose, ...tries].sort((one, other) => costOf(one) - costOf(other));
  return [...boxes.filter((box) => !loose.includes(box)), ...cheapest!];
}
