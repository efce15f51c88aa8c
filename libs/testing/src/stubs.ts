import { types } from 'node:util';
import { StepExecutionException } from '../../core/src/index.js';
import { FlowEngine } from '../../platform/src/index.js';
import type { DataRecord } from '../../core/src/index.js';
import type { OperationCall, StepCall, StepInvoker } from '../../core/src/index.js';
import { compile, describeValue, invocationsOf, isRecord } from '../../core/src/internal.js';
import type { Settings } from '../../core/src/internal.js';
import {
  readFlow,
  refuseUnknownOptions,
  requireMethods,
  suggestName,
} from '../../platform/src/internal.js';
import { DefaultStepInvoker } from '../../runtime/src/index.js';
import { isApp, provided, wrapInvoker, type TestApp } from './app.js';

// Written as a method, so that a stub may name the type of its input.
type Operation = { stub(input: DataRecord, call: OperationCall): unknown }['stub'];
type Answer = Operation | Error | object | null;

/** What to return, throw or do. A list has one answer for each call, and its last one repeats. */
export type Stub = Answer | readonly Answer[];

export interface RecordedCall {
  /** Such as `payments.charge`. */
  readonly operation: string;
  readonly input: DataRecord;
  readonly call: StepCall;
}

export interface OperationStubs extends StepInvoker {
  /** Every call so far, in order, stubbed or not. */
  readonly calls: readonly RecordedCall[];
  /** The input of each call to one operation. */
  inputsOf(operation: string): DataRecord[];
  /** Puts the stubs in front of a Nest app's operations. Those with no stub run for real. */
  attachTo(app: TestApp): Promise<void>;
}

function toOperation(name: string, stub: Stub): Operation {
  const answers = (Array.isArray(stub) ? [...stub] : [stub]) as Answer[];
  const invalid = answers.findIndex(
    (each) => Array.isArray(each) || (each !== null && Object(each) !== each),
  );
  if (!/^.+\..+$/s.test(name)) {
    throw new TypeError(`A stub is named as in "payments.charge", not ${JSON.stringify(name)}`);
  }
  if (answers.length === 0 || invalid >= 0) {
    const found = invalid < 0 ? 'is an empty list' : `has ${describeValue(answers[invalid])}`;
    throw new TypeError(
      `The stub "${name}" must be an object to return, null, an error to throw, a function, or a list of these, but ${found}`,
    );
  }
  return (input, call) => {
    const answer = answers.length > 1 ? answers.shift() : answers[0];
    if (answer instanceof Error || types.isNativeError(answer)) throw answer;
    return typeof answer === 'function' ? (answer as Operation)(input, call) : answer;
  };
}

/** `undefined` when the flows cannot be listed, or one of them is invalid. */
async function operationsCalledBy({ flows, limits }: Settings): Promise<string[] | undefined> {
  // An app that has not been initialised reads its flows on the first request for one.
  await flows?.resolve('');
  if (!flows?.names) return undefined;
  const definitions = await Promise.all(flows.names().map(async (name) => flows.resolve(name)));
  const valid = definitions.flatMap((given) => (given ? [readFlow(given, limits).definition] : []));
  if (!valid.every((definition) => definition !== undefined)) return undefined;
  return valid
    .flatMap((definition) => compile(definition).nodes)
    .flatMap(invocationsOf)
    .map(({ module, operation }) => `${module}.${operation}`);
}

/** An invoker that answers from `stubs`, and passes other calls to `fallback` if there is one. */
export function stubOperations(
  stubs: Readonly<Record<string, Stub>>,
  options: { readonly fallback?: StepInvoker } = {},
): OperationStubs {
  if (!isRecord(stubs)) {
    throw new TypeError(
      `stubOperations() takes stubs such as { 'payments.charge': { id: 1 } }, but got ${describeValue(stubs)}`,
    );
  }
  refuseUnknownOptions('stubOperations()', options, ['fallback']);
  const { fallback } = options;
  if (fallback !== undefined) requireMethods('fallback', fallback, 'invoke');

  const operations = new Map(
    Object.entries(stubs).map(([name, stub]) => [name, toOperation(name, stub)]),
  );
  const known = new Set(operations.keys());
  let knowsAll = fallback === undefined;
  const calls: RecordedCall[] = [];
  // So that what a stub gives or throws is treated as it is for a real operation.
  const stubbed = new DefaultStepInvoker({
    resolve: (name) => ({ run: operations.get(name) }),
  });

  const inFrontOf = (others: StepInvoker | undefined): StepInvoker => ({
    invoke(module, operation, input, call) {
      const name = `${module}.${operation}`;
      known.add(name);
      calls.push({ operation: name, input, call });
      if (operations.has(name)) return stubbed.invoke(name, 'run', input, call);
      if (others) return others.invoke(module, operation, input, call);
      const message = `There is no stub for "${name}". ${suggestName(name, operations.keys())}`;
      throw new StepExecutionException(message, { code: 'NO_STUB' });
    },
  });

  return {
    ...inFrontOf(fallback),
    calls,

    inputsOf(name) {
      // A misspelt name would let "was never called" pass.
      if (knowsAll && !known.has(name)) {
        throw new Error(`There is no operation "${name}". ${suggestName(name, known)}`);
      }
      return calls.filter(({ operation }) => operation === name).map(({ input }) => input);
    },

    async attachTo(app) {
      if (!isApp(app)) {
        throw new TypeError(
          `attachTo() takes a Nest app or testing module, but got ${describeValue(app)}`,
        );
      }
      const { settings } = provided(
        app,
        FlowEngine,
        'BareFlowModule.forRoot()',
      ).bareflowInterpreter;
      const called = await operationsCalledBy(settings);
      const uncalled = called && [...operations.keys()].find((name) => !called.includes(name));
      if (uncalled) {
        const hint = suggestName(uncalled, new Set(called));
        throw new Error(`No flow of the app calls "${uncalled}", which has a stub. ${hint}`);
      }
      knowsAll &&= called !== undefined;
      for (const name of called ?? []) known.add(name);
      wrapInvoker(settings, inFrontOf);
    },
  };
}
