// The program of each child process in the test of orders.
import 'reflect-metadata';
import { hash, randomBytes, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { BusinessException, Operation, StepModule } from '../../src/index.js';
import { SystemException, type StepCall } from '../../src/index.js';
import { bootApp, settings } from './boot-app.js';
import { append, type Call } from './log.js';

const underWay = new Set<Call>();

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

const { runs, serve } = await bootApp({ flows: 'flows', providers: [Provider] });

serve({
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
});
