import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { jsc } from './scripts/swc-options.js';

// Apps import the package by name. Under test that name means the source, never a stale build.
const { name, exports } = JSON.parse(
  readFileSync(new URL('package.json', import.meta.url), 'utf8'),
);
const entryPoints = Object.entries(exports)
  .filter(([, target]) => target.import)
  .map(([subpath, target]) => [
    `^${name}${subpath.slice(1)}$`,
    target.import.replace('./dist/esm', '<rootDir>').replace(/\.js$/, '.ts'),
  ]);

export default {
  testEnvironment: '<rootDir>/test/jest/environment.js',
  testSequencer: '<rootDir>/test/jest/sequencer.js',
  globalSetup: '<rootDir>/test/jest/global-setup.js',
  globalTeardown: '<rootDir>/test/jest/global-teardown.js',
  roots: ['libs', 'src', 'apps', 'test'].map((folder) => `<rootDir>/${folder}`),
  testRegex: '\\.spec\\.ts$',
  testPathIgnorePatterns: ['/node_modules/', '<rootDir>/test/packaging/'],
  testTimeout: 60_000,
  // One more than the cores, since several specs mostly wait for a server or a process.
  maxWorkers: Math.min(availableParallelism() + 1, 8),
  workerIdleMemoryLimit: '1500MB',
  // Node can take longer than jest's 500 ms to end a worker that has a large heap and no work left.
  // A timer or socket that a spec leaves open still brings jest's warning.
  workerGracefulExitTimeout: 10_000,
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc }] },
  moduleNameMapper: { ...Object.fromEntries(entryPoints), '^(\\.{1,2}/.*)\\.js$': '$1' },
};
