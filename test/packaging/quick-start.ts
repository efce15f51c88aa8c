import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { checkout, sh, userEnv } from './workspace.js';

const readme = readFileSync(join(checkout, 'README.md'), 'utf8');
const section = readme.split(/^## /m).find((each) => each.startsWith('Quick start'));
const blocks = [...section.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, language, text]) => ({
  language,
  text,
}));
const textsOf = (...languages) =>
  blocks.filter((block) => languages.includes(block.language)).map((block) => block.text);

const commands = textsOf('sh');
if (commands.length !== 4) {
  throw new Error(
    `The README's quick start has ${commands.length} sh blocks, but this test runs four: ` +
      'install from git, install the tarball, start, call.',
  );
}
const [installFromGit, installTarball, start, call] = commands;

/** The README's own text. Only the clone's path and the port are filled in. */
export const quickStart = {
  /** A file's first line is a comment that gives its path. */
  files: Object.fromEntries(
    textsOf('ts', 'yaml').map((text) => [/^(?:#|\/\/) (\S+)\n/.exec(text)[1], text]),
  ),
  answer: JSON.parse(textsOf('json')[0]),
  installFromGit: (clone) => installFromGit.replace('/path/to/bareflow', clone),
  installTarball: (clone) => installTarball.replace('/path/to/bareflow', clone),

  async startAndCall(app: string) {
    const port = await freePort();
    // A process group of its own, so that stopping it reaches the server beneath npm and Nest's CLI.
    const server = spawn('bash', ['-ec', start], {
      cwd: app,
      env: { ...userEnv, PORT: port },
      detached: true,
    });
    const closed = once(server, 'close');
    try {
      await listening(server);
      return JSON.parse(await sh(call.replace(':3000', `:${port}`), app));
    } finally {
      if (server.exitCode === null) process.kill(-Number(server.pid), 'SIGKILL');
      await closed;
    }
  },
};

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return String(port);
}

function listening(server) {
  return new Promise<void>((resolve, reject) => {
    let printed = '';
    const fail = (why) => reject(new Error(`The app ${why}. It printed:\n${printed}`));
    setTimeout(fail, 180_000, 'did not start in time').unref();
    server.on('close', () => fail('ended'));
    server.stderr.on('data', (chunk) => (printed += chunk));
    server.stdout.on('data', (chunk) => {
      printed += chunk;
      if (printed.includes('Ready for calls')) resolve();
    });
  });
}
