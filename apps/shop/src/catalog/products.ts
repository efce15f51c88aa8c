export const PRODUCTS = [
  { sku: 'tea', priceCents: 650, fullStock: 500 },
  { sku: 'mug', priceCents: 1200, fullStock: 200 },
  { sku: 'teapot', priceCents: 3900, fullStock: 5 },
] as const;
