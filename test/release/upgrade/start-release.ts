import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { App } from '../../chaos/processes.js';
import { readBytes } from '../fixtures.js';

/** Starts program.js on the release's own code. */
export async function startRelease() {
  const folder = mkdtempSync(join(tmpdir(), 'bareflow-release-'));
  const bundle = join(folder, 'package.mjs');
  writeFileSync(bundle, readBytes('package.js'));
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  const program = resolve('test/release/upgrade/program.js');
  const child = new App(program, { release: pathToFileURL(bundle).href });
  await child.ready;
  return {
    /** Boots an app. What it gives calls a method of `FlowRuns` there, or a command of program.js. */
    async open(settings: object) {
      const index = await child.ask('open', settings);
      return (method: string, ...args: unknown[]) => child.ask(method, index, ...args);
    },
    async stop() {
      await child.kill();
      rmSync(folder, { recursive: true });
    },
  };
}
