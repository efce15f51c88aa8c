import type { DefinitionPath, Mapping, RetryPolicy, StepBase } from '../definition.js';
import type { MappingSite, NodeBase } from '../node.js';
import type { StepKind } from '../step-kind.js';

export interface Invocation {
  readonly module: string;
  readonly operation: string;
  readonly input?: Mapping;
  readonly retry?: RetryPolicy;
  readonly timeoutMillis?: number;
}

export interface Compensation extends Invocation {
  readonly whenUnknown?: boolean;
}

export interface CallStep extends StepBase, Invocation {
  readonly output?: Mapping;
  readonly compensate?: Compensation;
}

/** What a call and its compensation have in common. */
export interface CompiledInvocation {
  readonly module: string;
  readonly operation: string;
  readonly input: MappingSite;
  readonly retry: RetryPolicy | undefined;
  readonly timeoutMillis: number | undefined;
}

export interface CompiledCompensation extends CompiledInvocation {
  /** Also undo a call of which it is not known whether it had its effect. */
  readonly whenUnknown: boolean;
}

export interface CallNode extends NodeBase, CompiledInvocation {
  readonly kind: 'call';
  readonly output: MappingSite | undefined;
  readonly compensate: CompiledCompensation | undefined;
}

function invocation(written: Invocation, input: MappingSite): CompiledInvocation {
  const { module, operation, retry, timeoutMillis } = written;
  return { module, operation, input, retry, timeoutMillis };
}

const UNDO_INPUT: DefinitionPath = ['compensate', 'input'];

export const call: StepKind<CallStep, CallNode> = {
  key: 'module',
  isLeaf: true,
  compile: (step, parts) => ({
    kind: 'call',
    ...invocation(step, parts.input(['input'], step.input)),
    output: parts.output(['output'], step.output),
    compensate:
      step.compensate &&
      Object.freeze({
        whenUnknown: step.compensate.whenUnknown === true,
        ...invocation(step.compensate, parts.input(UNDO_INPUT, step.compensate.input)),
      }),
  }),
};
