import { BusinessException, Operation, StepModule, type StepCall } from 'bareflow';
import { ShopDatabase } from '../database/shop-database.js';

/** The courier is simulated: it goes everywhere but Antarctica. */
@StepModule('shipping')
export class ShippingSteps {
  constructor(private readonly database: ShopDatabase) {}

  @Operation()
  book({ country }: { country: string | null }, call: StepCall) {
    if (country === 'AQ') {
      throw new BusinessException('No courier goes to Antarctica.', { code: 'NO_COURIER' });
    }
    const parcelId = `parcel_${call.idempotencyKey.slice(-12)}`;
    this.database.run(
      'INSERT INTO parcels (key, orderId, parcelId) VALUES (?, ?, ?) ON CONFLICT DO NOTHING',
      call.idempotencyKey,
      call.runId,
      parcelId,
    );
    return { parcelId };
  }
}
