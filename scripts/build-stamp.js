// Records what dist/ was built from, so that it is neither built twice nor used when stale.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesIn, fingerprint, ROOT } from './fingerprint.js';

const STAMP = join(ROOT, 'dist/.stamp');
const SOURCES = ['libs', 'src', 'apps/cli', 'apps/shop'];
const SETTINGS = [
  'package.json',
  'package-lock.json',
  'scripts/build.js',
  'tsconfig.json',
  'tsconfig.esm.json',
  'tsconfig.cjs.json',
];

export const fingerprintInputs = () => fingerprint([...SOURCES, ...SETTINGS].flatMap(filesIn));

/** The output counts too, so that a file that was edited or removed in dist/ is noticed. */
const stampFor = (inputs) => `${inputs} ${fingerprint(filesIn('dist'))}\n`;

/** Take `inputs` before compiling: an edit made meanwhile then leaves the build stale. */
export const stampBuild = (inputs) => writeFileSync(STAMP, stampFor(inputs));

export const isBuildCurrent = () =>
  existsSync(STAMP) && readFileSync(STAMP, 'utf8') === stampFor(fingerprintInputs());
