// Bundles a built checkout's durable engine: node test/release/record/bundle.js CHECKOUT FOLDER
import { resolve } from 'node:path';
import { rolldown } from 'rolldown';
import { writeBytes } from '../fixtures.js';

const EXPORTS = {
  'src/index.js': 'BareFlowModule, BusinessException',
  'src/durable/index.js': 'DurableFlowsModule, FlowRuns',
  'libs/runtime/src/index.js': 'DefaultModuleResolver',
  'libs/sql/src/sqlite.js': 'sqliteStore',
  'libs/sql/src/postgres.js': 'postgresStore',
  'libs/bullmq/src/index.js': 'bullmqDispatcher',
  'libs/testing/src/manual-clock.js': 'ManualClock',
};

const [checkout, folder] = process.argv.slice(2);
if (!folder) throw new Error('Usage: node test/release/record/bundle.js CHECKOUT FOLDER');
const cwd = resolve(checkout, 'dist/esm');
const entry = Object.entries(EXPORTS)
  .map(([file, names]) => `export { ${names} } from ${JSON.stringify(resolve(cwd, file))};`)
  .join('\n');

const bundle = await rolldown({
  cwd,
  input: '\0entry',
  platform: 'node',
  external: /^[@\w]/,
  treeshake: false,
  plugins: [
    {
      name: 'entry',
      resolveId: (id) => (id === '\0entry' ? id : null),
      load: (id) => (id === '\0entry' ? entry : null),
    },
  ],
});
const { output } = await bundle.generate({ keepNames: true, codeSplitting: false });
writeBytes(folder, 'package.js', Buffer.from(output[0].code));
