// The program of each child process: a Nest app that takes its orders over the IPC channel.
import 'reflect-metadata';
import { hash, randomBytes, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { postgresStore } from '../../libs/sql/src/postgres.js';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { DurableFlowsModule, FlowRuns } from '../../src/durable/index.js';
import { BareFlowModule, BusinessException, Operation, StepModule } from '../../src/index.js';
import { SystemException, type StepCall } from '../../src/index.js';
import { append, type Call } from './log.js';
import type { AppSettings } from './processes.js';
import { skewClock } from './skewed-clock.js';

const settings: AppSettings & { log: string } = JSON.parse(process.argv[2]);
const send = (message: object, then = () => {}) => process.send!(message, then);
const describe = (error) => ({ code: error.code, message: error.message });
const underWay = new Set<Call>();
if (settings.skewMillis) skewClock(settings.skewMillis);

/** A large value that differs from call to call, and that shows any damage. */
function makeReceipt(length: number) {
  const text = randomBytes(length / 2).toString('hex');
  return { text, digest: hash('sha256', text) };
}

/** Stands for a payment provider: it logs each call, and the key under which it had its effect. */
@StepModule('provider')
class Provider {
  @Operation()
  async apply(
    { millis, failures, refuse, deadlyWhile, receiptLength, contract, receipt },
    step: StepCall,
  ) {
    for (const { text, digest } of [contract, receipt].filter(Boolean)) {
      if (hash('sha256', text) !== digest) throw new BusinessException('A value has changed');
    }
    const { runId, path, attempt, idempotencyKey: key, undoes } = step;
    const callId = randomUUID();
    const kind = undoes ? 'undo' : 'call';
    const call: Call = { runId, kind, path, attempt, key, undoes, callId, pid: process.pid };
    append(settings.log, { type: 'start', ...call });
    underWay.add(call);
    try {
      // The effect lies in the middle, so calls are cut off both before and after it.
      await sleep((millis ?? 0) / 2);
      if (deadlyWhile && existsSync(deadlyWhile)) process.kill(process.pid, 'SIGKILL');
      if (refuse) throw new BusinessException('Refused', { code: 'REFUSED', details: { callId } });
      append(settings.log, { type: 'effect', ...call });
      await sleep((millis ?? 0) / 2);
      if (attempt <= failures) throw new SystemException('Answer lost', { details: { callId } });
      return { callId, receipt: receiptLength ? makeReceipt(receiptLength) : null };
    } finally {
      underWay.delete(call);
      append(settings.log, { type: 'end', ...call });
    }
  }
}

const { sqlite, postgres, queue, worker, shutdownGraceMillis } = settings;
const bullmq = queue ? await import('../../libs/bullmq/src/index.js') : undefined;

@Module({
  imports: [
    BareFlowModule.forRoot({
      flows: [fileURLToPath(new URL('flows', import.meta.url))],
      shutdownGraceMillis,
    }),
    DurableFlowsModule.forRoot({
      store: sqlite
        ? sqliteStore({ file: sqlite })
        : postgresStore({ connectionString: postgres! }),
      dispatcher: bullmq?.bullmqDispatcher(queue!),
      worker,
      onError: (error) => send({ background: describe(error) }),
    }),
  ],
  providers: [Provider],
})
class AppModule {}

process.on('disconnect', () => process.exit(1));
const app = await NestFactory.createApplicationContext(AppModule, {
  logger: false,
  abortOnError: false,
});
const runs = app.enableShutdownHooks().get(FlowRuns);

const commands = {
  callsUnderWay: () => underWay.size,
  runsUnderWay: () => [...underWay].map(({ runId }) => runId),
  // Stopped from outside, it could be between its lease check and a call's first line. Stopped
  // between two turns of the event loop, it has no excuse for any call that it starts too late.
  freeze: () => void setImmediate(() => process.kill(process.pid, 'SIGSTOP')),
  async outcome(runId: string) {
    const { status, output, trace, compensationErrors } = await runs
      .result(runId)
      .catch((error) => error.result ?? Promise.reject(error));
    const failedAttempts = trace.entries.filter((entry) => !entry.isSuccess()).length;
    return { status, output, failedAttempts, failedUndos: compensationErrors.length };
  },
};

process.on('message', async ({ id, method, args }) => {
  try {
    send({ id, value: await (method in commands ? commands : runs)[method](...args) });
  } catch (error) {
    send({ id, error: describe(error) });
  }
});
send({ ready: true });
