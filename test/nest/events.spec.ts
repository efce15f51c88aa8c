import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { Controller, Injectable, Scope } from '@nestjs/common';
import { config, filter, finalize, firstValueFrom, map, take } from 'rxjs';
import { OnFlowEvent, Operation, StepModule } from '../../src/index.js';
import { ENGINE_OPTIONS } from '../../src/module/tokens.js';
import { boot, collect, flow } from './support.js';

@StepModule('m')
class Steps {
  @Operation() async one() {
    return { value: 1 };
  }
}
const flows = [flow('f', 'm.one')];
const providers = [Steps];
const typesOf = ({ values }) => values.map(({ type }) => type);
const fail = () => {
  throw new Error('boom');
};
afterEach(() => {
  config.onUnhandledError = null;
});

describe('FlowEvents', () => {
  it('is hot, ordered and read-only', async () => {
    const { run, events } = await boot({ flows }, { providers });
    await run('f');
    const all = collect(events.events$);
    const ends = collect(events.ofType('FlowEnd', 'StepEnd', 'StepEnd'));
    await run('f');
    expect(all.values.map(({ sequence }) => sequence)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
    expect(typesOf(ends)).toEqual(['StepEnd', 'FlowEnd']);
    expect(events.events$.next).toBeUndefined();
    expect(() => events.ofType('StepEdn')).toThrow(/Did you mean "StepEnd"/);
  });

  it('is idle while nobody subscribes', async () => {
    const { app, run, events } = await boot({ flows }, { providers });
    const { listener } = app.get(ENGINE_OPTIONS);
    expect(listener.idle).toBe(true);
    const first = firstValueFrom(events.events$);
    expect(listener.idle).toBe(false);
    await run('f');
    expect((await first).type).toBe('FlowStart');
    expect(listener.idle).toBe(true);
  });

  it('follows one run, or one request, to its end', async () => {
    const { run, events } = await boot({ flows }, { providers });
    const request = {};
    const [ofRun, ofRequest] = [collect(events.forRun('a')), collect(events.forRequest(request))];
    await Promise.all([
      run('f', {}, { runId: 'a' }),
      run('f', {}, { runId: 'b', request }),
      run('f', {}, { request: {} }),
    ]);
    for (const [seen, id] of [
      [ofRun, 'a'],
      [ofRequest, 'b'],
    ]) {
      expect(seen.values.map(({ runId }) => runId)).toEqual(Array(10).fill(id));
      expect(seen.complete).toBe(true);
    }
  });

  it.each([
    ['a callback', (stream) => stream.subscribe(fail), 2],
    ['an observer', (stream) => stream.subscribe({ next: fail }), 2],
    ['an async callback', (stream) => stream.subscribe(async () => fail()), 2],
    [
      'a callback after a pipe',
      (stream) =>
        stream
          .pipe(
            filter(Boolean),
            map((each) => each),
          )
          .subscribe(fail),
      2,
    ],
    ['an operator', (stream) => stream.pipe(map(fail)).subscribe(), 1],
    ['an error callback', (stream) => stream.pipe(map(fail)).subscribe({ error: fail }), 1],
    ['a complete callback', (stream) => stream.pipe(take(1)).subscribe({ complete: fail }), 1],
    // RxJS itself drops this one, as the subscription has already ended.
    ['a teardown', (stream) => stream.pipe(take(1), finalize(fail)).subscribe(), 0],
  ])('contains a throw in %s', async (_name, subscribe, times) => {
    config.onUnhandledError = jest.fn();
    const onListenerError = jest.fn();
    const { run, events } = await boot({ flows, onListenerError }, { providers });
    subscribe(events.ofType('FlowEnd'));
    const other = collect(events.ofType('FlowEnd'));
    expect([await run('f'), await run('f')]).toEqual([{ s0: 1 }, { s0: 1 }]);
    await new Promise((resolve) => setTimeout(resolve));
    expect(other.values).toHaveLength(2);
    expect(config.onUnhandledError).not.toHaveBeenCalled();
    expect(onListenerError.mock.calls.map(([, event]) => event.type)).toEqual(
      Array(times).fill('FlowEnd'),
    );
  });

  it.each([undefined, fail])(
    'logs one line when onListenerError is %s',
    async (onListenerError) => {
      const { run, events, logs } = await boot({ flows, onListenerError }, { providers });
      events.ofType('FlowEnd').subscribe(() => {
        throw new Error('boom\nforged');
      });
      await run('f');
      await new Promise(setImmediate);
      expect(logs.filter((line) => line.includes('boom'))).toEqual([
        expect.not.stringContaining('\n'),
      ]);
    },
  );
});

describe('@OnFlowEvent', () => {
  class Base {
    seen = [];
    @OnFlowEvent('FlowStart') @OnFlowEvent('FlowEnd') async note(event) {
      this.seen.push(event.type);
      fail();
    }
  }

  it('calls providers and controllers once, and outlives their throws', async () => {
    @Injectable()
    class Audit extends Base {}
    @Controller()
    class Api {
      count = 0;
      @OnFlowEvent() all() {
        this.count++;
      }
    }
    const onListenerError = jest.fn();
    const { app, run } = await boot(
      { flows, onListenerError },
      { providers: [Steps, Audit, { provide: 'alias', useExisting: Audit }], controllers: [Api] },
    );
    await run('f');
    await new Promise(setImmediate);
    expect(app.get(Audit).seen).toEqual(['FlowStart', 'FlowEnd']);
    expect(app.get(Api).count).toBe(10);
    expect(onListenerError).toHaveBeenCalledTimes(2);
  });

  it('refuses a scoped provider and an unknown type', async () => {
    @Injectable({ scope: Scope.REQUEST })
    class Scoped extends Base {}
    await expect(boot({ flows: [] }, { providers: [Scoped] })).rejects.toThrow(
      /Scoped in .* @OnFlowEvent/,
    );
    expect(() => OnFlowEvent('flowEnd')).toThrow(/Did you mean "FlowEnd"/);
  });
});
