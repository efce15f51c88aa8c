import { describeValue } from '../../core/src/internal.js';
import {
  requireMethods,
  refuseUnknownOptions,
  wholeNumberOption,
} from '../../platform/src/internal.js';
import type { ContestHost } from './host.js';
import type { ContestSummary } from './results.js';

export interface ContestRunOptions {
  /** Replaces the contest's own, for this execution. */
  readonly teamTimeoutMillis?: number;
  /** Aborting it cancels the contest. */
  readonly signal?: AbortSignal;
}

const OPTIONS = ['teamTimeoutMillis', 'signal'];

function checkOptions(options: ContestRunOptions): void {
  refuseUnknownOptions('execute()', options, OPTIONS);
  const { teamTimeoutMillis, signal } = options;
  if (teamTimeoutMillis !== undefined) wholeNumberOption('teamTimeoutMillis', teamTimeoutMillis, 1);
  if (signal !== undefined)
    requireMethods('signal', signal, 'addEventListener', 'removeEventListener');
}

/** Runs contests by name, any number at once. */
export class ContestOrchestrator {
  readonly #host: ContestHost;

  /** @internal */
  constructor(host: ContestHost) {
    this.#host = host;
  }

  /**
   * Resolves with the summary, even when every team fails. Rejects with the code `CANCELLED`; or,
   * when nothing could start, with a `FlowDefinitionException` for an unknown name or the code
   * `INVALID_INPUT` for a task that is not data.
   */
  async execute(
    name: string,
    task: unknown,
    options: ContestRunOptions = {},
  ): Promise<ContestSummary> {
    if (typeof name !== 'string') {
      throw new TypeError(`A contest's name must be text, but is ${describeValue(name)}`);
    }
    checkOptions(options);
    return this.#host.execute(name, task, { ...options });
  }
}
