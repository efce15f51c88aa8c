import { spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from '@jest/globals';
import { transformSync } from '@swc/core';
import { checkout, writeFiles } from '../packaging/workspace.js';

export const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));

export function compile(source, type = 'es6') {
  const transform = { legacyDecorator: true, decoratorMetadata: true };
  const jsc = { target: 'es2023', parser: { syntax: 'typescript', decorators: true }, transform };
  return transformSync(source, { jsc, module: { type } }).code;
}

/** An app's folder with this checkout's code installed in it, built without type checks. */
export function createApp(files) {
  const folder = mkdtempSync(join(tmpdir(), 'bareflow-cli-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  const app = join(folder, 'app');
  const installed = join(app, 'node_modules/bareflow');
  mkdirSync(installed, { recursive: true });
  symlinkSync(join(checkout, 'node_modules'), join(folder, 'node_modules'));
  cpSync(join(checkout, 'package.json'), join(installed, 'package.json'));
  for (const root of ['libs', 'src', 'apps/cli']) {
    for (const name of readdirSync(join(checkout, root), { recursive: true })) {
      if (!/(?<!\.spec)\.ts$/.test(name)) continue;
      const code = compile(readFileSync(join(checkout, root, name), 'utf8'));
      writeFiles(installed, { [join('dist/esm', root, name.replace(/ts$/, 'js'))]: code });
    }
  }
  writeFiles(app, { 'package.json': { type: 'module' }, ...files });

  function node(...args) {
    const child = spawn(process.execPath, args, { cwd: app });
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
    }
    const ended = new Promise((resolve) => child.on('close', (code) => resolve({ code, ...seen })));
    return Object.assign(ended, { child, seen });
  }
  const bareflow = (...args) => node(join(installed, manifest.bin.bareflow), ...args);
  async function json(...args) {
    const { code, stdout, stderr } = await bareflow(...args, '--json');
    return { code, stderr, body: JSON.parse(stdout) };
  }
  return { app, installed, node, bareflow, json, write: (more) => writeFiles(app, more) };
}
