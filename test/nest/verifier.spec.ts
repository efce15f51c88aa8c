import { Injectable, Scope } from '@nestjs/common';
import { describe, expect, jest, test } from '@jest/globals';
import { of } from 'rxjs';
import * as v from 'valibot';
import { z } from 'zod';
import { FlowVerifier, HealthProbe, Operation, StepModule } from '../../src/index.js';
import { boot, builder, failureOf, flow, start } from './support.js';

@StepModule('shop')
class Shop {
  @Operation({
    name: 'charge',
    input: z.object({ cents: z.number(), currency: z.string().default('EUR') }),
    output: z.object({ value: z.string() }),
  })
  takeMoney({ cents, currency }) {
    return { value: cents === 0 ? 0 : `${cents} ${currency}` };
  }

  @Operation({ input: v.object({ to: v.string() }) })
  mail() {}

  @HealthProbe()
  ping() {}
}

const providers = [Shop];
const pay = (step = {}) => {
  const { steps, ...rest } = flow('pay', 'shop.charge');
  return { ...rest, steps: [{ ...steps[0], input: { cents: '${cents}' }, ...step }] };
};
const warned = { ...pay(), output: { text: 'Paid ${s0}' } };
const codesAtBoot = async (options, metadata = { providers }) =>
  (await failureOf(boot(options, metadata))).diagnostics.map(({ code }) => code);

describe('contracts', () => {
  test('validate each call, in and out', async () => {
    const { run } = await boot({ flows: [pay(), flow('mail', 'shop.mail')] }, { providers });
    expect(await run('pay', { cents: 5 })).toEqual({ s0: '5 EUR' });
    await expect(run('pay', { cents: '5' })).rejects.toMatchObject({ code: 'INVALID_STEP_INPUT' });
    await expect(run('pay', { cents: 0 })).rejects.toMatchObject({ code: 'INVALID_STEP_OUTPUT' });
    await expect(run('mail')).rejects.toMatchObject({ code: 'INVALID_STEP_INPUT' });
  });

  test('hold for a stand-in too', async () => {
    const building = builder({ flows: [pay()] }, { providers });
    const { run } = await start(
      building.overrideProvider(Shop).useValue({ takeMoney: () => ({}) }),
    );
    await expect(run('pay', { cents: 5 })).rejects.toMatchObject({ code: 'INVALID_STEP_OUTPUT' });
  });

  test('must be Standard Schemas', () => {
    expect(() => Operation({ input: { type: 'object' } })(Shop.prototype, 'ping')).toThrow(
      'The input of @Operation on Shop.ping() must be a Standard Schema',
    );
  });
});

describe('the boot', () => {
  const misused = pay({ input: {}, output: { s0: '${valeu}' } });

  test.each([
    ['a list', [misused]],
    ['a resolver', { resolve: () => misused, names: () => ['pay'] }],
  ])('stops at a broken contract in %s of flows', async (_title, flows) => {
    expect((await codesAtBoot({ flows })).toSorted()).toEqual(['missing-input', 'unknown-output']);
  });

  test('logs warnings, and infos at debug level', async () => {
    const app = await builder({ flows: [warned] }, { providers }).compile();
    const logger = { log() {}, error: jest.fn(), warn: jest.fn(), debug: jest.fn() };
    app.useLogger(logger);
    await app.init();
    await app.close();
    expect(logger.warn.mock.calls).toEqual([
      [expect.stringContaining('embedded-placeholder'), 'BareFlow'],
    ]);
    expect(logger.debug.mock.calls).toEqual([
      [expect.stringContaining('inputs: cents'), 'BareFlow'],
    ]);
  });

  test('stops at a warning when strict, but not at an info', async () => {
    expect(await codesAtBoot({ flows: [warned], strict: true })).toEqual(['embedded-placeholder']);
    await expect(boot({ flows: [pay()], strict: true }, { providers })).resolves.toBeDefined();
    await expect(boot({ flows: [], strict: 'yes' })).rejects.toThrow('strict must be a boolean');
  });

  test('refuses two probes in one module', async () => {
    class Twice extends Shop {
      @HealthProbe() again() {}
    }
    expect(await codesAtBoot({ flows: [] }, { providers: [Twice] })).toEqual(['duplicate-probe']);
  });
});

test('FlowVerifier gives the findings and runs every probe', async () => {
  let aborted;
  @StepModule('scoped')
  @Injectable({ scope: Scope.REQUEST })
  class Scoped {
    @HealthProbe() ping() {
      return of(false);
    }
  }
  @StepModule('silent')
  class Silent {
    @HealthProbe() ping(signal) {
      aborted = () => signal.aborted;
      return new Promise(() => {});
    }
  }
  const { app } = await boot({ flows: [warned] }, { providers: [Shop, Scoped, Silent] });
  expect(aborted).toBeUndefined();
  const { ok, diagnostics, probes } = await app.get(FlowVerifier).verify({ timeoutMillis: 200 });
  expect(diagnostics.map(({ code }) => code)).toContain('embedded-placeholder');
  expect(probes).toMatchObject({
    shop: { status: 'up' },
    scoped: { status: 'down', message: 'The probe answered false' },
    silent: { status: 'down', message: 'The probe did not answer within 200 ms' },
  });
  expect([ok, aborted()]).toEqual([false, true]);
});
