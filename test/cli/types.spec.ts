import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { isBuildCurrent } from '../../scripts/build-stamp.js';
import { checkout, writeFiles } from '../packaging/workspace.js';
import { compile, createApp } from './support.js';

const TSC = join(checkout, 'node_modules/typescript/bin/tsc');
const MINUTES = 180_000;

const PRELUDE = `
import { RunFlow, type FlowExecutor, type FlowOutput } from 'bareflow';
import { BareFlowModule, type AnyFlowDefinition, type FlowDefinition, type FlowEngine } from 'bareflow';
import { loadFlows } from 'bareflow/runtime';
import type { FlowRuns } from 'bareflow/durable';
declare const flows: FlowExecutor, runs: FlowRuns, engine: FlowEngine, parsed: FlowDefinition;
declare const text: string, payload: object | undefined;
class Dto { cents = 1 }
export async function uses() {`;

const route = (flow, value) => `{ class C { @RunFlow('${flow}') m() { return ${value}; } } }`;

/** Written without regard to `signals` or to conditions as data. They compile either way. */
const UNTYPED = [
  `await runs.signal('a', text, payload, { key: 1 });`,
  `const pass = (...all: Parameters<FlowRuns['signal']>) => runs.signal(...all); await pass('a', text, payload);`,
  `const fake: Pick<FlowRuns, 'signal'> = { async signal(id: string, name: string, body?: object) {} };`,
  `const inferred: Pick<FlowRuns, 'signal'> = { async signal(id, name, body, options) { name.trim(); options?.id; } };`,
  `for (const step of parsed.steps) { const flag: string | boolean | undefined = step.when; }`,
  `for (const step of parsed.steps) if ('sleep' in step) step.sleep.millis;`,
  `const bound = runs.signal.bind(runs); await bound('a', text, payload);`,
];
const RIGHT = [
  `await flows.execute('pay', { cents: 1, currency: 'EUR' }, { runId: 'a' });`,
  `await flows.execute('pay', new Dto());`,
  `await flows.execute('greet', { name: 1 });`,
  `await flows.execute('a "b" */');`,
  `await runs.start('pay', { cents: 1 }, { runId: 'a' });`,
  `const id: string = (await flows.execute('pay', { cents: 1 })).output.id;`,
  `const late: number = (await runs.result<'pay'>('a')).output.cents;`,
  `const any: unknown = (await runs.result('a')).output.whatever;`,
  `const typed: FlowOutput<'pay'> = { id: 'a', cents: 1, currency: null };`,
  `await runs.signal<'expense'>('a', 'approve', { by: 'Ada' }, { id: 'b' });`,
  `await runs.signal<'expense'>('a', 'reject');`,
  `await runs.signal<'pay'>('a', text, new Dto());`,
  `await runs.signalWithStart('a', 'approve', { by: 'Ada' }, { flow: 'expense', id: 'b' });`,
  `await runs.signalWithStart('a', 'reject', undefined, { flow: 'expense' });`,
  `await runs.signalWithStart('a', text, payload, { flow: 'pay', input: { cents: 1 } });`,
  ...UNTYPED,
  `const wide: AnyFlowDefinition = { ...parsed, steps: [{ name: 'a', sleep: '2d', when: { not: '\${a}' } }] };`,
  `await engine.execute(wide); BareFlowModule.forRoot({ flows: ['flows', parsed, wide] });`,
  `BareFlowModule.forRootAsync({ useFactory: () => ({ flows: loadFlows([wide]) }) });`,
  route('pay', '{ cents: 1 }'),
  route('pay', 'Promise.resolve(new Dto())'),
  route('a "b" */', ''),
];
const WRONG = [
  `await flows.execute('pya', { cents: 1 });`,
  `await flows.execute('pay');`,
  `await flows.execute('pay', {});`,
  `await flows.execute('pay', { cents: '1' });`,
  `await flows.execute('pay', { cents: 1, currency: 'GBP' });`,
  `await flows.execute('pay', { cents: 1, curency: 'EUR' });`,
  `await flows.execute('greet', {});`,
  `(await flows.execute('pay', { cents: 1 })).output.chargeId;`,
  `await runs.start('pya', { cents: 1 });`,
  `await runs.start('pay', { cents: '1' });`,
  `await runs.start('pay');`,
  `await runs.signal<'expense'>('a', 'aprove', { by: 'Ada' });`,
  `await runs.signal<'expense'>('a', 'approve', { by: 1 });`,
  `await runs.signal<'expense'>('a', 'approve');`,
  `await runs.signal<'expnse'>('a', 'reject');`,
  `await runs.signalWithStart('a', 'aprove', {}, { flow: 'expense' });`,
  `await runs.signalWithStart('a', 'approve', { by: 1 }, { flow: 'expense' });`,
  `await runs.signalWithStart('a', text, payload, { flow: 'pay' });`,
  `await runs.signalWithStart('a', text, payload, { flow: 'pay', input: { cents: '1' } });`,
  route('pya', '{ cents: 1 }'),
  route('pay', `{ cents: '1' }`),
  route('pay', ''),
  `const generic = <Name extends string>(name: Name, input?: object) => flows.execute(name, input);`,
];
const program = (lines) => `${PRELUDE}\n${lines.join('\n')}\n}`;

const { installed, node, bareflow, write } = createApp({
  'flows/pay.yaml': `name: pay
inputSchema:
  type: object
  required: [cents]
  properties: { cents: { type: integer }, currency: { enum: [EUR, USD] } }
steps:
  - { name: charge, module: shop, operation: charge, output: { id: '\${chargeId}' } }
output: { id: '\${id}', cents: '\${cents}', currency: '\${currency}' }`,
  'flows/greet.yaml': `{ name: greet, steps: [{ name: a, sleep: { millis: 1 } }], output: { to: '\${name}' } }`,
  'flows/expense.yaml': `name: expense
signals: { approve: { required: [by], properties: { by: { type: string } } }, reject: {} }
steps:
  - { name: approved, waitFor: { signal: approve } }
  - { name: rejected, waitFor: { signal: reject } }`,
  'flows/odd.json': {
    name: 'a "b" */',
    description: '*/ export {',
    steps: [{ name: 'a', sleep: { millis: 1 } }],
  },
  'app.js': compile(`
    import { Module } from '@nestjs/common';
    import { BareFlowModule, Operation, StepModule } from 'bareflow';
    import { z } from 'zod';
    @StepModule('shop') class Shop { @Operation({ output: z.object({ chargeId: z.string() }) }) charge() {} }
    @Module({ imports: [BareFlowModule.forRoot()], providers: [Shop] }) export class AppModule {}`),
});

/** The app's copy of the package has no declarations, and they are slow to work out. */
async function installDeclarations() {
  const dist = join(installed, 'dist');
  if (isBuildCurrent()) return cpSync(join(checkout, 'dist'), dist, { recursive: true });
  const project = join(checkout, 'tsconfig.esm.json');
  const [esm, cjs] = ['esm', 'cjs'].map((format) => join(dist, format));
  await node(TSC, '-p', project, '--emitDeclarationOnly', '--declarationDir', esm);
  cpSync(esm, cjs, { recursive: true });
  writeFiles(cjs, { 'package.json': { type: 'commonjs' } });
}

beforeAll(async () => {
  await installDeclarations();
  expect(await bareflow('types', '--module', 'app.js', '--out', 'flows.d.ts')).toMatchObject({
    code: 0,
  });
}, MINUTES);

/** The lines that do not compile, by file. */
async function refused(lines, declarations) {
  const source = program(lines);
  const compilerOptions = {
    module: 'nodenext',
    strict: true,
    noEmit: true,
    types: [],
    skipLibCheck: true,
    experimentalDecorators: true,
  };
  const files = ['use.mts', 'use.cts', ...declarations];
  write({ 'use.mts': source, 'use.cts': source, 'tsconfig.json': { compilerOptions, files } });
  const { stdout } = await node(TSC, '-p', '.');
  const found = {};
  for (const [whole, file = whole, line] of stdout.matchAll(
    /^(?:(\S+)\((\d+),\d+\): )?error.*/gm,
  )) {
    found[file] = [...new Set([...(found[file] ?? []), source.split('\n')[line - 1]])];
  }
  return found;
}

test(
  'with declarations, only right uses compile, from ESM and CommonJS',
  async () => {
    expect(await refused([...RIGHT, ...WRONG], ['flows.d.ts'])).toEqual({
      'use.mts': WRONG,
      'use.cts': WRONG,
    });
  },
  MINUTES,
);

test(
  'without declarations, any name and input compile',
  async () => {
    const control = 'await flows.execute(1);';
    expect(await refused([...WRONG, ...UNTYPED, control], [])).toEqual({
      'use.mts': [control],
      'use.cts': [control],
    });
  },
  MINUTES,
);
