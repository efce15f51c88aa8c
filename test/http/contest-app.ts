import 'reflect-metadata';
import { afterEach } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { ContestModule, ContestOrchestrator, LeaderBoard } from '../../src/contest/index.js';
import { DurableFlowsModule } from '../../src/durable/index.js';
import { BareFlowModule, Operation, StepModule } from '../../src/index.js';

const BOXES = { first: [8, 6, 5], best: [6, 4, 4], one: [9, 9, 7] };

@StepModule('packing')
class Packing {
  @Operation()
  pack({ way, round, task }) {
    return { submission: { boxes: BOXES[way][round - 1], label: task.label }, usage: { fits: 40 } };
  }

  @Operation()
  cost({ submission }) {
    return {
      score: 120 - 10 * submission.boxes,
      feedback: `${submission.label} takes ${submission.boxes} boxes`,
    };
  }

  @Operation()
  waste({ submission }) {
    return { score: 100 - 5 * submission.boxes };
  }
}

const flowOf = (way) => {
  const output = { submission: '${submission}', usage: '${usage}' };
  const input = { way, round: '${round}', task: '${task}' };
  const steps = [{ name: 'pack', module: 'packing', operation: 'pack', input, output }];
  return { name: way, steps, output };
};

const PACKING = {
  contest: 'packing',
  description: 'Three ways to put an order into boxes.',
  teams: [
    { id: 'first', name: 'First fit', flow: 'first' },
    { id: 'best', name: 'Best fit', flow: 'best' },
    { id: 'one', name: 'One to a box', flow: 'one' },
  ],
  rounds: { min: 3 },
  metrics: [
    { name: 'cost', weight: 3, module: 'packing', operation: 'cost' },
    { name: 'waste', module: 'packing', operation: 'waste' },
  ],
};

const open = [];
afterEach(() => Promise.all(open.splice(0).map((app) => app.close())));

/** An app on a real port, whose runs and leader board share one store. */
export async function serveContests({
  adapter,
  saves = true,
  http,
  store = sqliteStore({ file: ':memory:' }),
} = {}) {
  const { FlowHttpModule } = await import('../../src/http/index.js');
  const module = await Test.createTestingModule({
    imports: [
      FlowHttpModule.forRoot(http ?? { allowUnauthenticated: true }),
      BareFlowModule.forRoot({ flows: Object.keys(BOXES).map(flowOf) }),
      DurableFlowsModule.forRoot({ store }),
      ContestModule.forRoot({
        contests: [PACKING, { ...PACKING, contest: 'a/b %2F' }],
        store: saves ? store : undefined,
      }),
    ],
    providers: [Packing],
  }).compile();
  const options = { logger: false, forceCloseConnections: true };
  const app = module.createNestApplication(...(adapter ? [adapter, options] : [options]));
  await app.listen(0, '127.0.0.1');
  open.push(app);

  const url = `${await app.getUrl()}/bareflow`;
  const get = async (path, headers?) => {
    const response = await fetch(`${url}/api/${path}`, { headers });
    const type = response.headers.get('content-type');
    return { status: response.status, type, body: await response.json() };
  };
  const execute = (label = 'Order 1042', contest = 'packing') =>
    app.get(ContestOrchestrator).execute(contest, { label });
  return { app, url, get, execute, board: app.get(LeaderBoard) };
}
