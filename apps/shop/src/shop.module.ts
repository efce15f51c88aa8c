import { Module, type DynamicModule } from '@nestjs/common';
import { BareFlowModule } from 'bareflow';
import { CatalogSteps } from './catalog/catalog.steps.js';
import { ShopDatabase } from './database/shop-database.js';
import { FlowMetrics } from './metrics/flow-metrics.js';
import { MetricsController } from './metrics/metrics.controller.js';
import { NotificationSteps } from './notifications/notification.steps.js';
import { OrdersController } from './orders/orders.controller.js';
import { LedgerController } from './payments/ledger.controller.js';
import { PaymentSteps } from './payments/payment.steps.js';
import { SimulatedPaymentProvider } from './payments/simulated-payment-provider.js';
import { ShopSettings } from './settings.js';
import { StockController } from './stock/stock.controller.js';
import { StockSteps } from './stock/stock.steps.js';

@Module({
  imports: [BareFlowModule.forRoot()],
  controllers: [OrdersController, StockController, LedgerController, MetricsController],
  providers: [
    CatalogSteps,
    StockSteps,
    PaymentSteps,
    NotificationSteps,
    SimulatedPaymentProvider,
    ShopDatabase,
    FlowMetrics,
  ],
})
export class ShopModule {
  static with(settings: ShopSettings): DynamicModule {
    return { module: ShopModule, providers: [{ provide: ShopSettings, useValue: settings }] };
  }
}
