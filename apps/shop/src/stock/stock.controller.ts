import { Controller, Get } from '@nestjs/common';
import { ShopDatabase } from '../database/shop-database.js';

@Controller('stock')
export class StockController {
  constructor(private readonly database: ShopDatabase) {}

  @Get()
  list() {
    return this.database.all('SELECT sku, available FROM stock ORDER BY sku');
  }
}
