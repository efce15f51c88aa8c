import 'reflect-metadata';
import { expect, test } from '@jest/globals';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import request from 'supertest';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { DurableFlowsModule } from '../../src/durable/index.js';
import { FlowHttpModule } from '../../src/http/index.js';
import { BareFlowModule, FlowExecutor, Operation, StepModule } from '../../src/index.js';
import { FlowTelemetryModule } from '../../src/otel/index.js';
import { tempFile } from '../support/durable.js';

// What `nest new` sets up for @nestjs/observe does the like to every provider.
const instanceDecorator = (instance) =>
  typeof instance !== 'object' || instance === null
    ? instance
    : new Proxy(instance, {
        get(target, key) {
          const value = target[key];
          const isMethod = typeof value === 'function' && !/^class\b/.test(String(value));
          if (!isMethod || key === 'constructor') return value;
          const bound = value.bind(target);
          for (const name of Reflect.getMetadataKeys(value)) {
            Reflect.defineMetadata(name, Reflect.getMetadata(name, value), bound);
          }
          return bound;
        },
      });

@StepModule('shop')
class Steps {
  @Operation()
  refuse() {
    throw new Error('No stock');
  }
}

@Module({
  imports: [
    BareFlowModule.forRoot({
      flows: [{ name: 'f', steps: [{ name: 's', module: 'shop', operation: 'refuse' }] }],
      classifyError: () => 'business',
      generateRunId: () => 'generated',
    }),
    DurableFlowsModule.forRootAsync({
      useFactory: () => ({
        store: sqliteStore({ file: tempFile() }),
        aroundRun: (_run, proceed) => proceed(),
      }),
    }),
    FlowHttpModule.forRoot({ allowUnauthenticated: true }),
    FlowTelemetryModule.forRoot(),
  ],
  providers: [Steps],
})
class AppModule {}

test('flows run in an app whose providers are all wrapped in proxies', async () => {
  const options = { instrument: { instanceDecorator }, logger: false, abortOnError: false };
  const app = await NestFactory.create(AppModule, options);
  try {
    await app.listen(0, '127.0.0.1');
    await expect(app.get(FlowExecutor).execute('f')).rejects.toMatchObject({
      cause: { kind: 'business' },
      result: { runId: 'generated' },
    });
    const { body } = await request(app.getHttpServer()).post('/bareflow/api/flows/f/runs?wait=20');
    expect(body).toMatchObject({ status: 'failed', error: { kind: 'business' } });
  } finally {
    await app.close();
  }
});
