import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'rolldown';
import { ROOT } from '../../scripts/fingerprint.js';
import { transpileToTemp } from '../../scripts/transpile.js';

const FLOWS = 'test/chaos/flows';
/** Packages that load files of their own at run time, and Nest's optional peers. */
const UNBUNDLED =
  /^(libsql|pg|bullmq|ioredis|class-\w+|@nestjs\/(microservices|websockets|platform-\w+))(\/|$)/;

/** Compiles today's sources into a temporary folder that plain Node can run. The caller removes it. */
export async function compile() {
  const folder = transpileToTemp(['libs', 'src', 'test/chaos', 'test/support']);
  try {
    cpSync(join(ROOT, FLOWS), join(folder, FLOWS), { recursive: true });
    await bundle(join(folder, 'test/chaos'));
    return folder;
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

/** The tests start app.js dozens of times, and most of a start would go on loading its many files. */
function bundle(dir) {
  return build({
    input: join(dir, 'app.js'),
    platform: 'node',
    external: UNBUNDLED,
    treeshake: false,
    output: { dir, keepNames: true },
  });
}
