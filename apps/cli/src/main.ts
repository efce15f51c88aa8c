#!/usr/bin/env node
import { runCommand, unexpected } from './program.js';
import { print, type Outcome } from './terminal.js';

const args = process.argv.slice(2);

// The app may have left a connection open, so the process does not end by itself.
async function exit(outcome: Outcome): Promise<never> {
  await print(outcome, args.includes('--json'));
  process.exit(outcome.exitCode);
}

// A reader that has gone, such as `head`, must not stop a run half way.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
process.once('uncaughtException', (error) => void exit(unexpected(error)));

await exit(await runCommand(args));
