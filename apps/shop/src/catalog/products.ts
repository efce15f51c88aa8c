/** What a new shop begins with. */
export const PRODUCTS = [
  { sku: 'tea', priceCents: 650, fullStock: 500 },
  { sku: 'mug', priceCents: 1200, fullStock: 200 },
  { sku: 'teapot', priceCents: 3900, fullStock: 5 },
] as const;

export interface Product {
  readonly sku: string;
  readonly priceCents: number;
}
