/** Smallest first. Only volume counts: an item's includes its padding. */
export const SIZES = {
  small: { millilitres: 4000, cents: 90 },
  medium: { millilitres: 9000, cents: 150 },
  large: { millilitres: 20_000, cents: 260 },
} as const;

export const MILLILITRES = { tea: 700, mug: 1900, teapot: 5200 } as const;

export type Size = keyof typeof SIZES;
export type Item = keyof typeof MILLILITRES;

export interface Box {
  readonly size: Size;
  readonly items: readonly Item[];
}

export interface PackingTask {
  readonly lines: readonly { readonly sku: Item; readonly quantity: number }[];
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export const itemsOf = ({ lines }: PackingTask): Item[] =>
  lines.flatMap(({ sku, quantity }) => Array.from({ length: quantity }, () => sku));

export const volumeOf = (items: readonly Item[]) => sum(items.map((item) => MILLILITRES[item]));
export const roomOf = (boxes: readonly Box[]) =>
  sum(boxes.map(({ size }) => SIZES[size].millilitres));
export const costOf = (boxes: readonly Box[]) => sum(boxes.map(({ size }) => SIZES[size].cents));

export const sizesThatHold = (millilitres: number): Size[] =>
  (Object.keys(SIZES) as Size[]).filter((size) => SIZES[size].millilitres >= millilitres);
