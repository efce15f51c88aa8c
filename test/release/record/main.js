// Records fixtures from a built checkout: node test/release/record/main.js CHECKOUT FOLDER
import { mkdirSync } from 'node:fs';
import { register } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

const [checkout, folder] = process.argv.slice(2);
if (!folder) throw new Error('Usage: node test/release/record/main.js CHECKOUT FOLDER');
const root = pathToFileURL(`${resolve(checkout)}/`);
register('./from-checkout.js', import.meta.url, { data: root.href });
// Stored stacks would hold the paths of whoever runs this.
Error.stackTraceLimit = 0;

const command = (name) => import(new URL(`dist/esm/apps/cli/src/commands/${name}.js`, root).href);
const commands = { ...(await command('graph')), ...(await command('types')) };
const { record } = await import('./record.js');
mkdirSync(folder, { recursive: true });
await record(folder, commands);
