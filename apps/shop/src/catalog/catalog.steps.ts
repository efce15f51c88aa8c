import { BusinessException, Operation, StepModule } from 'bareflow';
import type { OrderLine } from '../orders/order.js';
import { PRODUCTS } from './products.js';

@StepModule('catalog')
export class CatalogSteps {
  @Operation()
  price({ lines }: { lines: readonly OrderLine[] }) {
    const totalCents = lines.reduce((sum, line) => sum + priceOf(line.sku) * line.quantity, 0);
    return { totalCents };
  }
}

function priceOf(sku: string): number {
  const product = PRODUCTS.find((each) => each.sku === sku);
  if (product) return product.priceCents;
  const sold = PRODUCTS.map((each) => each.sku).join(', ');
  throw new BusinessException(`There is no product ${JSON.stringify(sku)}. We sell: ${sold}.`, {
    code: 'UNKNOWN_PRODUCT',
  });
}
