import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';

const swc = {
  jsc: {
    target: 'es2023',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true },
  },
};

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
  testEnvironment: 'node',
  roots: ['libs', 'src', 'apps', 'test'].map((folder) => `<rootDir>/${folder}`),
  testRegex: '\\.spec\\.ts$',
  testPathIgnorePatterns: ['/node_modules/', '<rootDir>/test/packaging/'],
  testTimeout: 60_000,
  // Many specs mostly wait for a server or a process, so even two cores are better shared.
  maxWorkers: Math.min(Math.max(availableParallelism(), 2), 8),
  workerIdleMemoryLimit: '1500MB',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', swc] },
  moduleNameMapper: { ...Object.fromEntries(entryPoints), '^(\\.{1,2}/.*)\\.js$': '$1' },
};
