// The specs that CI repeats on the other versions of Node: those that rest most on Node itself (its
// built-in types, async context, streams, module loading and native add-ons).
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import base from '../../jest.config.js';
import { ROOT } from '../../scripts/fingerprint.js';

const SPECS = [
  'libs/core/src/engine/async-context.spec.ts',
  'libs/core/src/values/values.spec.ts',
  'libs/runtime/src/flow-executor.spec.ts',
  'libs/runtime/src/secrets/secrets.spec.ts',
  'libs/runtime/src/sources/load-flows.spec.ts',
  'libs/sql/src/run-store.spec.ts',
  'libs/sql/src/sqlite.spec.ts',
  'libs/sql/src/sqlite/drivers.spec.ts',
  'test/conformance.spec.ts',
  'test/contest/check.spec.ts',
  'test/durable/file-conflict.spec.ts',
  'test/durable/format-1.spec.ts',
  'test/durable/values.spec.ts',
  'test/durable/worker.spec.ts',
  'test/http/api.spec.ts',
  'test/http/events.spec.ts',
  'test/nest/controllers.spec.ts',
  'test/nest/module.spec.ts',
  'test/nest/otel.spec.ts',
  'test/testing/durable.spec.ts',
];

// Jest would pass over a spec that has moved, and the set would shrink unnoticed.
const missing = SPECS.filter((path) => !existsSync(join(ROOT, path)));
if (missing.length > 0) {
  throw new Error(`test/jest/smoke.config.js lists specs that do not exist: ${missing.join(', ')}`);
}

export default {
  ...base,
  rootDir: '../..',
  testRegex: [],
  testMatch: SPECS.map((path) => `<rootDir>/${path}`),
};
