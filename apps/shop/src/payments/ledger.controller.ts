import { Controller, Get } from '@nestjs/common';
import { ShopDatabase } from '../database/shop-database.js';

@Controller('ledger')
export class LedgerController {
  constructor(private readonly database: ShopDatabase) {}

  @Get()
  latest() {
    return this.database.all(
      'SELECT orderId, chargeId, amountCents FROM ledger ORDER BY rowid DESC LIMIT 100',
    );
  }
}
