import type { FlowError } from '../errors.js';
import type { StepFields } from '../events.js';
import type { EffectId } from '../journal/requests.js';
import type { CompiledFlow } from '../language/node.js';
import { StepTraceEntry, type AttemptKind, type Outcome } from '../trace/entry.js';
import type { Catcher } from './catcher.js';
import type { ExecutionContext } from './context.js';
import type { Log } from './log.js';
import type { Run } from './run.js';
import type { CancellationScope } from './scope.js';

/** Where a step runs. A block hands its steps a copy with some parts changed. */
export interface Frame {
  readonly run: Run;
  readonly flow: CompiledFlow;
  readonly context: ExecutionContext;
  readonly scope: CancellationScope;
  readonly log: Log;
  /** The log of the innermost item, branch or alternative, or else the run's: what `commit` covers. */
  readonly branch: Log;
  /** A block with `commit` encloses it, so the answer of a call may decide what is undone. */
  readonly commits: boolean;
  readonly catcher: Catcher | undefined;
  /** The start of its steps' paths: empty, or such as `ship/lines[3]/`. */
  readonly prefix: string;
}

export interface Failure {
  readonly error: FlowError;
  /** Absent when a flow failed as a whole. */
  readonly step: StepFields | undefined;
  /** The records that led to it, which `FlowRuns.retry` has to set aside. */
  readonly effects: readonly EffectId[];
}

/** A step that did not finish because its scope was halted. */
export const HALTED = 'halted';

/** An `exit` step is ending its flow. The steps that it passes through have succeeded. */
export const EXITED = 'exited';

/** How a step ended. `undefined` means that the next one can start. */
export type StepResult = Failure | typeof HALTED | typeof EXITED | undefined;

export const isFailure = (result: StepResult): result is Failure => typeof result === 'object';

export const hasSucceeded = (result: StepResult): result is typeof EXITED | undefined =>
  result === undefined || result === EXITED;

/** The step that failed. For a sub-flow that ran out of time, it is the `flow:` step. */
export const pathOf = ({ step, effects }: Failure): string => (step ?? effects[0])?.path ?? '';

/** A spread would do, but costs several times as much, and a loop makes one for each item. */
export function frameWith(frame: Frame, changes: Partial<Omit<Frame, 'run'>>): Frame {
  return {
    run: frame.run,
    flow: changes.flow ?? frame.flow,
    context: changes.context ?? frame.context,
    scope: changes.scope ?? frame.scope,
    log: changes.log ?? frame.log,
    branch: changes.branch ?? frame.branch,
    commits: changes.commits ?? frame.commits,
    catcher: changes.catcher ?? frame.catcher,
    prefix: changes.prefix ?? frame.prefix,
  };
}

export const pathIn = ({ prefix }: Frame, { segment }: { readonly segment: string }): string =>
  prefix === '' ? segment : prefix + segment;

/** Puts a recorded outcome into the context and the trace. */
export function applyOutcome(
  frame: Frame,
  kind: AttemptKind,
  outcome: Outcome,
  before = frame.context.version,
): StepTraceEntry {
  const { run } = frame;
  // An outcome that comes from a store has not been searched for credentials yet.
  if (run.mask || run.values.stored) {
    run.collectSecrets(outcome.evaluatedInput);
    run.collectSecrets(outcome.rawOutput);
    run.collectSecrets(outcome.mappedOutput);
    outcome.error &&= run.redact(outcome.error);
  }
  const entry = new StepTraceEntry(kind, outcome, before, run.mask);
  if (outcome.mappedOutput) frame.context.mergeOwned(outcome.mappedOutput);
  frame.log.push(entry);
  return entry;
}
