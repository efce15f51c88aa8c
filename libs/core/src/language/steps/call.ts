import { compileAttemptRules, type AttemptKeys, type AttemptRules } from '../attempt-rules.js';
import type { DefinitionPath, Mapping, StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { MappingSite, NodeBase } from '../node.js';
import { compileRateLimit, RATE_LIMIT } from '../rate-limit.js';
import type { CompiledRateLimit, RateLimitDefinition } from '../rate-limit.js';
import { ANY_MAP, BOOLEAN, NAME, type Keys } from '../rules.js';
import { ATTEMPT_KEYS, withDurationTwins } from '../shared-keys.js';
import type { PartCompiler, StepKind } from '../step-kind.js';

export interface Invocation extends AttemptKeys {
  readonly module: string;
  readonly operation: string;
  readonly input?: Mapping;
}

export interface Compensation extends Invocation {
  readonly whenUnknown?: boolean;
}

export interface CallStep<Forms extends AllForms = AllForms> extends StepBase<Forms>, Invocation {
  readonly output?: Mapping;
  readonly compensate?: Compensation;
  readonly rateLimit?: RateLimitDefinition;
}

/** What a call and its compensation have in common. */
export interface CompiledInvocation extends AttemptRules {
  readonly module: string;
  readonly operation: string;
  readonly input: MappingSite;
}

export interface CompiledCompensation extends CompiledInvocation {
  /** Also compensate a call that is in doubt: it gave no answer, so it may have had its effect. */
  readonly whenUnknown: boolean;
}

export interface CallNode extends NodeBase, CompiledInvocation {
  readonly kind: 'call';
  readonly output: MappingSite | undefined;
  readonly compensate: CompiledCompensation | undefined;
  readonly rateLimit: CompiledRateLimit | undefined;
}

function invocation(
  keys: DefinitionPath,
  written: Invocation,
  parts: PartCompiler,
): CompiledInvocation {
  const { module, operation } = written;
  const input = parts.input([...keys, 'input'], written.input);
  return { module, operation, input, ...compileAttemptRules(keys, written, parts) };
}

const OPERATION_KEYS: Keys = {
  module: { rule: NAME, description: 'The service to call, by its module name.' },
  operation: { rule: NAME, description: 'The method of that module.' },
};

const COMPENSATION = withDurationTwins({
  type: 'object',
  required: OPERATION_KEYS,
  optional: {
    input: { rule: ANY_MAP, description: "Reads the undone call's raw output, then the context." },
    ...ATTEMPT_KEYS,
    whenUnknown: {
      rule: BOOLEAN,
      description: 'Also undo a call that gave no answer and so may have had its effect.',
      affectsDataFlow: false,
    },
  },
});

export const call: StepKind<CallStep, CallNode> = {
  isLeaf: true,
  required: OPERATION_KEYS,
  optional: {
    input: {
      rule: ANY_MAP,
      description:
        "The operation's first argument. Each value is a literal or a placeholder such as ${orderId}.",
    },
    output: {
      rule: ANY_MAP,
      description:
        'What to keep from what the operation returns. Only these keys reach the context.',
    },
    ...ATTEMPT_KEYS,
    compensate: {
      rule: COMPENSATION,
      description: 'The call that undoes this one if the run fails later.',
      whenMisplaced: 'Only a call takes it: put it on each call that needs undoing.',
    },
    rateLimit: RATE_LIMIT,
  },
  compile: (step, parts) => ({
    kind: 'call',
    ...invocation([], step, parts),
    output: parts.output(['output'], step.output),
    compensate:
      step.compensate &&
      Object.freeze({
        whenUnknown: step.compensate.whenUnknown === true,
        ...invocation(['compensate'], step.compensate, parts),
      }),
    rateLimit: step.rateLimit && compileRateLimit(step.rateLimit, parts),
  }),
};
