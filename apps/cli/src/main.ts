#!/usr/bin/env node
import { runCommand, unexpected } from './program.js';
import { print, type CommandResult } from './terminal.js';

const args = process.argv.slice(2);

// The app may have left a connection open, so the process does not end by itself.
async function exit(result: CommandResult): Promise<never> {
  await print(result, args.includes('--json'));
  process.exit(result.exitCode);
}

// A closed pipe, as after `| head`, must not stop a run half way.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
process.once('uncaughtException', (error) => void exit(unexpected(error)));

await exit(await runCommand(args));
