import { FlowFailedException } from '../../libs/core/src/index.js';
import { FlowEngine } from '../../libs/platform/src/index.js';
import type {
  DataRecord,
  FlowDefinition,
  FlowEvent,
  FlowResult,
  StepCall,
} from '../../libs/core/src/index.js';
import type { FlowEngineOptions, RunOptions } from '../../libs/platform/src/index.js';

export type Operation = (input: DataRecord, call: StepCall) => unknown;

/** A call to the scripted operation of the same name. */
export function step(name: string, keys: object = {}) {
  return { name, module: 'm', operation: name, ...keys };
}

export function flow(steps: object[], keys: object = {}): FlowDefinition {
  return { name: 'f', steps, ...keys } as FlowDefinition;
}

/** Gives each answer in turn, then the last for ever. An `Error` is thrown. */
export function answers(...script: unknown[]): Operation {
  let calls = 0;
  return () => {
    const answer = script[Math.min(calls++, script.length - 1)];
    if (answer instanceof Error) throw answer;
    return answer;
  };
}

/**
 * An engine that calls `operations` and notes all that happens. An operation that is not listed
 * returns nothing. Its clock starts at 1000 and jumps over each wait.
 */
export function harness(
  operations: Record<string, Operation> = {},
  options: Partial<FlowEngineOptions> = {},
) {
  const calls: { operation: string; input: DataRecord; call: StepCall }[] = [];
  const events: FlowEvent[] = [];
  const waits: number[] = [];
  let now = 1000;
  const engine = new FlowEngine({
    invoker: {
      invoke(_module, operation, input, call) {
        calls.push({ operation, input, call });
        return operations[operation]?.(input, call);
      },
    },
    listener: { onEvent: (event) => void events.push(event) },
    clock: {
      now: () => now,
      async sleep(millis) {
        waits.push(millis);
        now += millis;
      },
    },
    generateRunId: () => 'run-1',
    ...options,
  });

  /** Gives the result of a failed run too. */
  async function run(
    definition: FlowDefinition,
    input?: object,
    runOptions?: RunOptions,
  ): Promise<FlowResult> {
    try {
      return await engine.execute(definition, input, runOptions);
    } catch (error) {
      if (error instanceof FlowFailedException) return error.result;
      throw error;
    }
  }
  return { engine, run, calls, events, waits, types: () => events.map(({ type }) => type) };
}

export function rejectionOf(promise: Promise<unknown>): Promise<unknown> {
  return promise.then(
    () => Promise.reject(new Error('Expected a rejection')),
    (error: unknown) => error,
  );
}
