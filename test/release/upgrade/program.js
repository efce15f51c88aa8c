// A process that runs the release. It holds any number of Nest apps, and takes its orders over IPC.
import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { flows, modulesFor, outcomeOf, START } from './world.js';

const release = await import(JSON.parse(process.argv[2]).release);
const apps = [];

async function open({ store, encryption, worker, retentionMillis, lacked, held = [], refused }) {
  const clock = new release.ManualClock(START);
  const [calls, errors] = [[], []];
  let endHeldCalls;
  const hold = new Promise((resolve) => (endHeldCalls = resolve));
  const onCall = (runId, operation) => {
    if (runId === refused) throw new release.BusinessException('declined');
    return operation === 'charge' && held.includes(runId) && hold;
  };
  const imports = [
    release.BareFlowModule.forRoot({
      // A worker reads a run's flow from the store, and would not boot with one that it cannot run.
      flows: lacked ? [] : flows,
      moduleResolver: new release.DefaultModuleResolver(modulesFor(calls, { lacked, onCall })),
      clock,
      shutdownGraceMillis: 0,
    }),
    release.DurableFlowsModule.forRoot({
      store: store.file ? release.sqliteStore(store) : release.postgresStore(store),
      encryption,
      worker,
      retentionMillis,
      onError: (error) => errors.push(error.message),
    }),
  ];
  const app = await NestFactory.createApplicationContext(
    { module: class AppModule {}, imports },
    { logger: false, abortOnError: false },
  );
  const runs = app.get(release.FlowRuns);
  const commands = {
    calls: () => calls,
    errors: () => errors,
    endHeldCalls,
    advance: (millis) => clock.advance(millis),
    outcome: (runId) => outcomeOf(runs, runId),
    close: () => app.close(),
  };
  return apps.push({ runs, commands }) - 1;
}

function call(method, index, ...args) {
  const { runs, commands } = apps[index];
  return (method in commands ? commands : runs)[method](...args);
}

process.on('disconnect', () => process.exit(1));
process.on('message', async ({ id, method, args }) => {
  try {
    process.send({ id, value: await (method === 'open' ? open(...args) : call(method, ...args)) });
  } catch ({ code, message }) {
    process.send({ id, error: { code, message } });
  }
});
process.send({ ready: true });
