import 'reflect-metadata';
import { Test } from '@nestjs/testing';
import { BareFlowModule } from 'bareflow';
import { DurableFlowsModule } from 'bareflow/durable';
import { startDurableTest } from 'bareflow/testing';
import { DurableHost } from '../../libs/durable/src/internal.js';
import { RunInspector } from '../../libs/inspect/src/internal.js';

export const HOUR = 3_600_000;

/** An app on a manual clock that also stores executed runs, with an inspector of its store. */
export async function startInspected(flows, invokerOn) {
  const test = await startDurableTest(({ clock, store }) => {
    // No run may have to queue, which would move its times.
    const worker = { concurrency: 10_000, pollMillis: HOUR };
    const imports = [
      BareFlowModule.forRoot({ flows, clock, invoker: invokerOn(clock) }),
      DurableFlowsModule.forRoot({ store, storeExecuted: true, worker }),
    ];
    const logger = { log() {}, warn() {}, error() {} };
    return Test.createTestingModule({ imports }).setLogger(logger).compile();
  });
  const host = test.app.get(DurableHost);
  const inspector = new RunInspector(host);
  const read = async (runId, use) => JSON.parse(JSON.stringify(await inspector.read(runId, use)));
  return {
    ...test,
    host,
    inspector,
    detail: (runId) => read(runId, (view) => view.detail({ after: 0, limit: 100_000 })),
    recording: (runId) => read(runId, (view) => view.recording()),
  };
}
