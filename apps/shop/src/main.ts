import { ConsoleLogger, type INestApplication } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FlowEvents, FlowExecutor } from 'bareflow';
import { LeaderBoard } from 'bareflow/contest';
import { FlowRuns } from 'bareflow/durable';
import { placeSampleOrders } from './demo/sample-orders.js';
import { SimulatedOutage } from './demo/simulated-outage.js';
import { giveTour } from './demo/tour.js';
import { packSampleOrder } from './packing/sample.js';
import { ShopSettings, StartupError } from './settings.js';
import { ShopModule } from './shop.module.js';

const HOST = '127.0.0.1';

async function listen(app: INestApplication, port: number): Promise<void> {
  try {
    await app.listen(port, HOST);
  } catch (cause) {
    await app.close();
    if ((cause as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw cause;
    throw new StartupError(
      `Port ${port} on ${HOST} is taken. Choose another, or let the system choose: PORT=0 npm start`,
    );
  }
}

try {
  const settings = new ShopSettings(process.env);
  // Nest stays quiet until the shop is up, because a failure to start is reported below.
  const app = await NestFactory.create(ShopModule.with(settings), {
    logger: false,
    abortOnError: false,
  });
  await listen(app.enableShutdownHooks(), settings.port);
  app.useLogger(new ConsoleLogger());
  await packSampleOrder(app.get(FlowExecutor), app.get(LeaderBoard));
  await placeSampleOrders(app.get(FlowRuns), app.get(SimulatedOutage));
  await giveTour(await app.getUrl(), app.get(FlowEvents), app.get(FlowRuns));
} catch (error) {
  console.error(error instanceof StartupError ? error.message : error);
  process.exitCode = 1;
}
