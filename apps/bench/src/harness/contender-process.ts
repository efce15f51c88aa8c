import { fork, type ChildProcess } from 'node:child_process';
import type { Sample } from '../contenders/index.js';
import type { ContenderSpec } from './case.js';
import type { Reply, Command } from './child.js';

const REPLY_TIMEOUT_MILLIS = 600_000;

/** A process for each contender, so that none has another's garbage or compiled code. */
export class ContenderProcess {
  readonly name: string;
  readonly #child: ChildProcess;
  readonly #ended: Promise<Reply>;

  constructor(readonly spec: ContenderSpec) {
    this.name = spec.name;
    this.#child = fork(new URL('child.js', import.meta.url), {
      execArgv: ['--expose-gc'],
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    this.#ended = new Promise((resolve) => {
      this.#child.on('error', ({ message }) => resolve({ error: message }));
      this.#child.on('exit', (code, signal) => {
        resolve({ error: `its process ended with ${signal ?? `code ${code}`}` });
      });
    });
    process.on('exit', this.kill);
  }

  start = () => this.#ask({ type: 'start', spec: this.spec });
  sample = () => this.#ask<Sample>({ type: 'sample' });
  startProfile = () => this.#ask({ type: 'startProfile' });
  stopProfile = () => this.#ask<string>({ type: 'stopProfile' });
  close = () => this.#ask({ type: 'close' });

  kill = (): void => {
    process.off('exit', this.kill);
    this.#child.kill('SIGKILL');
  };

  async #ask<Value = void>(command: Command): Promise<Value> {
    const { busyWhenIdle } = this.spec;
    if (busyWhenIdle) this.#child.kill('SIGCONT');
    let timer: NodeJS.Timeout | undefined;
    const answered = new Promise<Reply>((resolve) => {
      const error = `no answer to ${command.type} in ${REPLY_TIMEOUT_MILLIS / 1000} s`;
      timer = setTimeout(resolve, REPLY_TIMEOUT_MILLIS, { error });
      this.#child.once('message', (answer) => resolve(answer as Reply)).send(command);
    });
    const { value, error } = await Promise.race([answered, this.#ended]);
    clearTimeout(timer);
    if (error !== undefined) throw new Error(`${this.name}: ${error}`);
    if (busyWhenIdle) this.#child.kill('SIGSTOP');
    return value as Value;
  }
}
