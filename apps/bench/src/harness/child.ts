import { Session } from 'node:inspector/promises';
import { inspect } from 'node:util';
import { CONTENDERS, type Contender } from '../contenders/index.js';
import type { ContenderSpec } from './case.js';

export type Command =
  | { readonly type: 'start'; readonly spec: ContenderSpec }
  | { readonly type: 'sample' | 'startProfile' | 'stopProfile' | 'close' };

export interface Reply {
  readonly value?: unknown;
  readonly error?: string;
}

const inspector = new Session();
let contender: Contender;

async function handle(command: Command): Promise<unknown> {
  switch (command.type) {
    case 'start': {
      const { kind, settings } = command.spec;
      const { start } = await CONTENDERS[kind]();
      contender = await start(settings as never);
      return undefined;
    }
    case 'sample':
      return contender.sample();
    case 'startProfile':
      inspector.connect();
      await inspector.post('Profiler.enable');
      await inspector.post('Profiler.setSamplingInterval', { interval: 250 });
      return inspector.post('Profiler.start');
    case 'stopProfile':
      return JSON.stringify((await inspector.post('Profiler.stop')).profile);
    case 'close':
      return contender.close?.();
  }
}

const reply = (message: Reply) => process.send!(message);

process.on('disconnect', () => process.exit(1));
process.on('message', (command: Command) => {
  handle(command).then(
    (value) => reply({ value }),
    (error) => reply({ error: inspect(error, { depth: 1 }) }),
  );
});
