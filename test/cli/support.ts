import { spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from '@jest/globals';
import { transformSync } from '@swc/core';
import { jsc } from '../../scripts/swc-options.js';
import { transpile } from '../../scripts/transpile.js';
import { checkout, writeFiles } from '../packaging/workspace.js';

export const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));

export function compile(source, type = 'es6') {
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
  transpile(['libs', 'src', 'apps/cli'], join(installed, 'dist/esm'));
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
