import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { checkout, sh, writeFiles } from '../packaging/workspace.js';

const RELEASED = `
  interface Retry { attempts?: number }
  declare class Hub { #private; add(): void }
  export interface Options { name: string | number; retry?: Retry; steps?: readonly Step[] }
  export type Step = { call: string } | { steps: readonly Step[] };
  export type Status = 'done' | 'failed';
  export type Event = { type: 'start'; at: number } | { type: 'end'; took: number };
  export interface Result<Output = object> { id: string; output: Output; status: Status; tags: string[] }
  export interface Listener { on(event: Event): string | void }
  export declare class Engine {
    private secret;
    constructor(options: Options);
    run(input: string | object, listener?: Listener): Promise<Result>;
    static create(): Engine;
  }
  export declare class Events { constructor(hub: Hub) }
  export declare abstract class Failure { abstract kind: string }
  export declare function keep<Value extends object>(value: Value): Value;
  interface Details { open: object; close: { code: number } }
  type Message<Type extends keyof Details> = { [Each in Type]: { type: Each } & Details[Each] }[Type];
  export declare function next<Type extends keyof Details>(type: Type): Message<Type>;
  declare class Trace { size: number }
  export type { Trace };
  export declare function stop(engine: Engine): void;
  export declare function find(): string[];
  export declare function find(id: string): string;
  export {};`;

/** Each row replaces a text of the release, and gives a line that the check must then print. */
const BREAKS = [
  [
    'export declare function stop',
    'declare function stop',
    'stop is no longer exported as a value',
  ],
  ['export type Status', 'type Status', 'Status is no longer exported as a type'],
  [
    'export declare class Events',
    'export type { Events }; declare class Events',
    'Events is no longer exported as a value',
  ],
  ['static create(): Engine;', '', 'Engine.create is gone'],
  ['attempts?: number', '', 'Options.retry.attempts is gone'],
  ['run(', 'private run(', 'Engine.run is gone'],
  ['size: number', 'readonly size: number', 'Trace.size has become readonly'],
  ['class Failure', 'class Failure<Kind>', 'Failure needs more type arguments'],
  [
    'function keep<Value extends object>',
    'function keep<Value extends object, Key>',
    'keep needs more type arguments',
  ],
  [
    '<Value extends object>(value: Value): Value',
    '(value: object): never',
    'keep has lost a type parameter',
  ],
  ['size: number', '', 'Trace.size is gone'],
  ['; took: number', '', 'Event.took is gone'],
  [', listener?: Listener', '', 'Engine.run(listener) is gone'],
  ['input: string | object', 'input: string', 'Engine.run(input) accepts less'],
  ['name: string | number', 'name: string', 'Options.name accepts less'],
  ['steps?: readonly Step[]', 'steps?: Step[]', 'Options.steps accepts less'],
  ['{ call: string } | ', '', 'Step.call is gone'],
  ['string | void', 'string', 'Listener.on() accepts less'],
  ['Value extends object', 'Value extends Date', 'keep(value) accepts less'],
  ['export declare function find(id: string): string;', '', 'find(id) is gone'],
  ['{ id: string', '{ id: string | null', 'Result.id promises less'],
  ['{ id: string', '{ id?: string', 'Result.id has become optional'],
  ['tags: string[]', 'tags: readonly string[]', 'Result.tags promises less'],
  ["'done' | 'failed'", 'string', 'Status promises less'],
  ["'done' | 'failed'", "'done' | 'error'", 'Status promises less'],
  ['Promise<Result>', 'Promise<Result | undefined>', 'Engine.run() promises less'],
  ['Value): Value', 'Value): object', 'keep() promises less'],
  ['retry?: Retry', 'retry: Retry', 'Options.retry has become required'],
  ['listener?: Listener', 'listener: Listener', 'Engine.run(listener) has become required'],
  ['options: Options', 'options: Options, id: string', 'Engine(id) has become required'],
  [
    'attempts?: number',
    'attempts?: number; delay: number',
    'Options.retry.delay is new and required',
  ],
  ['{ on(', '{ close(): void; on(', 'Listener.close is new and required'],
  ['abstract kind', 'abstract code: number; abstract kind', 'Failure.code is new and required'],
  ['declare class Engine', 'declare abstract class Engine', 'Engine has become abstract'],
  ['constructor(options', 'private constructor(options', 'Engine can no longer be called'],
];

const HARMLESS = [
  ['export {};', 'export declare function added(): void; export {};'],
  ['attempts?: number', 'attempts?: number | string; delay?: number'],
  ['{ id: string', '{ took: number; id: string'],
  ['; took: number', '; took: number; error: Error'],
  ['{ on(event: Event', '{ close?(): void; on(event: Event, index: number'],
  ['static create', 'close(): void; static create'],
  ['listener?: Listener', 'listener?: Listener, signal?: AbortSignal'],
  ['engine: Engine): void', 'engine?: Engine): boolean'],
  ["'done' | 'failed'", "'done' | 'failed' | 'paused'"],
  ['{ call: string }', '{ call: string } | { sleep: number }'],
  ["{ type: 'start'", "{ type: 'pause' } | { type: 'start'"],
  ['private secret', '#private; private other'],
  ['Retry', 'RetryPolicy'],
  ['add(): void', 'subscribe(): void'],
  ['hub: Hub', 'hub: Hub, clock: Date'],
];

const folder = mkdtempSync(join(tmpdir(), 'bareflow-api-spec-'));
let lines: string[];
const linesOf = (name) => lines.filter((line) => line.startsWith(`lib/${name}:`));

function writePackage(name, entryPoints: Record<string, string>) {
  const exports = {};
  for (const [entryPoint, text] of Object.entries(entryPoints)) {
    // The two packages have no file name in common.
    exports[`./${entryPoint}`] = { import: `./${name}-${entryPoint}.js` };
    writeFiles(join(folder, name), { [`${name}-${entryPoint}.d.ts`]: text });
  }
  writeFiles(join(folder, name), {
    'package.json': { name: 'lib', version: '1.0.0', type: 'module', exports },
  });
}

/** In a process of its own, since the compiler is several times slower in jest's sandbox. */
async function check(released, current, { save = false } = {}) {
  const script = `
    import { findBreakingChanges } from "./scripts/api/breaking-changes.js";
    import { saveRelease } from "./scripts/api/save-release.js";
    const [released, current] = process.argv.slice(1);
    const saved = ${save} ? released + "-saved" : released;
    if (${save}) saveRelease(released, saved);
    console.log(JSON.stringify(findBreakingChanges(saved, current)));`;
  const folders = [released, current].map((name) => `'${join(folder, name)}'`).join(' ');
  return JSON.parse(await sh(`node --input-type=module -e '${script}' ${folders}`, checkout));
}

// Each change is an entry point, so that one run of the compiler serves them all.
beforeAll(async () => {
  symlinkSync(join(checkout, 'node_modules'), join(folder, 'node_modules'));
  const changed = Object.fromEntries([
    ...BREAKS.map(([from, to], at) => [`break-${at}`, RELEASED.replace(from, to)]),
    ...HARMLESS.map(([from, to], at) => [`harmless-${at}`, RELEASED.replaceAll(from, to)]),
  ]);
  const names = [...Object.keys(changed), 'lost'];
  writePackage('released', Object.fromEntries(names.map((name) => [name, RELEASED])));
  writePackage('current', { ...changed, added: RELEASED });
  lines = await check('released', 'current', { save: true });
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test.each(BREAKS.map((row, at) => [...row, at]))('"%s" as "%s": %s', (_from, _to, line, at) => {
  expect(linesOf(`break-${at}`)).toContainEqual(expect.stringContaining(`: ${line}`));
});

test.each(HARMLESS.map((row, at) => [...row, at]))('"%s" may become "%s"', (from, _to, at) => {
  expect(RELEASED).toContain(from);
  expect(linesOf(`harmless-${at}`)).toEqual([]);
});

test('an entry point may be added, but not lost', () => {
  expect(linesOf('added')).toEqual([]);
  expect(linesOf('lost')).toEqual(['lib/lost: the entry point is gone']);
});

test('declarations that do not compile are refused', async () => {
  writePackage('broken', { lost: RELEASED.replace('interface Retry', 'interface Other') });
  await expect(check('broken', 'broken')).rejects.toThrow("Cannot find name 'Retry'");
});
