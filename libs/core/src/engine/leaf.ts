import type { AttemptRequest, CallWork, ErrorAnswer, ValueAnswer } from '../journal/requests.js';
import type { Work } from '../journal/requests.js';
import type { RetryPolicy } from '../language/definition.js';
import type { ErrorHandler, MappingSite } from '../language/node.js';
import type { CompiledInvocation } from '../language/steps/call.js';
import type { ContextVersion } from '../trace/context-version.js';
import type { Outcome } from '../trace/entry.js';
import type { DataRecord } from '../values/data.js';
import { EMPTY } from '../values/ownership.js';
import type { Frame } from './frame.js';

/** The parts of a node, or of its compensation, that govern its attempts. */
export interface LeafRules {
  readonly module?: string;
  readonly operation?: string;
  readonly output?: MappingSite | undefined;
  readonly retry?: RetryPolicy | undefined;
  readonly onError?: ErrorHandler | undefined;
}

/**
 * A step that makes attempts, in one place of a run: the state that lasts from one attempt to the
 * next. Each kind of leaf supplies the input and the work.
 */
export abstract class Leaf<Rules extends LeafRules = LeafRules> {
  /** The number of the latest attempt. */
  attempt = 0;
  /** Attempts that count against `retry.maxAttempts`. An interrupted step counts afresh. */
  countedAttempts = 0;
  onErrorRetrySpent = false;
  /** Each gives the next attempt a new idempotency key. */
  businessErrors = 0;
  /** `businessErrors` at the last attempt that had, or may have had, an effect. */
  businessErrorsAtEffect: number | undefined;
  lastOutcome: Outcome | undefined;

  constructor(
    readonly kind: 'call' | 'wait' | 'undo',
    public frame: Frame,
    readonly stepName: string,
    readonly path: string,
    readonly rules: Rules,
  ) {}

  /** Throws a `FlowError`. */
  abstract evaluateInput(): DataRecord;

  abstract work(input: DataRecord, startTime: number): Work;

  /** What it means when the time of its wait comes. */
  answerWhenDue(): ValueAnswer | ErrorAnswer {
    return { type: 'value', value: EMPTY };
  }

  undoable(): AttemptRequest['undoable'] {
    return 'never';
  }

  /** The context that the trace shows for its attempts. */
  contextBefore(): ContextVersion {
    return this.frame.context.version;
  }

  resetRetries(countedAttempts = 0): void {
    this.countedAttempts = countedAttempts;
    this.onErrorRetrySpent = false;
  }
}

/** The work of a call, or of a compensation. */
export function callWork(
  { rules, businessErrors }: Leaf<CompiledInvocation>,
  input: DataRecord,
  businessErrorsOfUndone?: number,
): CallWork {
  const { module, operation, timeoutMillis } = rules;
  const type = 'call';
  return { type, module, operation, input, timeoutMillis, businessErrors, businessErrorsOfUndone };
}
