// npm run api [-- --update | --release]: see docs/development.md.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { findBreakingChanges } from './breaking-changes.js';
import { findStaleReports } from './reports.js';
import { saveRelease } from './save-release.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const released = join(root, 'api/released');
const { update = false, release = false } = parseArgs({
  options: { update: { type: 'boolean' }, release: { type: 'boolean' } },
}).values;

if (release) saveRelease(root, released);

const breaks = findBreakingChanges(released, root);
if (breaks.length > 0) {
  console.error('These changes break programs written against the release in api/released/:');
  for (const line of breaks) console.error(`  ${line}`);
  process.exitCode = 1;
} else console.log('The public API keeps all that the release had.');

const stale = findStaleReports(root, { update });
if (stale.length > 0) {
  console.error(`The public API differs from its report: ${stale.join(', ')}.`);
  console.error('If that is meant, run "npm run api -- --update" and commit the files in api/.');
  process.exitCode = 1;
} else console.log('The API reports are up to date.');
