import type { DataRecord, FlowDefinition } from '../../../core/src/index.js';
import { affectsDataFlow, isRecord, toPartialDefinition } from '../../../core/src/internal.js';
import type { Problem } from '../../../core/src/internal.js';

/** What could be read of an invalid flow. It is for the verifier, and must never be run. */
export interface PartialFlow {
  /** Every step has its original index. An unusable one has become an empty group. */
  readonly definition: FlowDefinition;
  /**
   * How much the verifier can check without reporting a mere consequence of the mistakes.
   * - `data-flow`: everything, because no mistake affects which names are set and read.
   * - `top-level`: the flow's own keys are intact, so single values can be checked.
   * - `names`: only the names of modules, operations and flows, and literal credentials.
   */
  readonly verifiable: 'data-flow' | 'top-level' | 'names';
}

// `FlowParser` is a public contract that can only return or throw, so the exception is the key.
const partialFlows = new WeakMap<Error, PartialFlow>();

export const partialFlowOf = (exception: Error): PartialFlow | undefined =>
  partialFlows.get(exception);

/** False for a definition in code that holds a cycle, which the verifier would follow for ever. */
function isSerializable(data: DataRecord): boolean {
  try {
    return Boolean(JSON.stringify(data));
  } catch {
    return false;
  }
}

/**
 * `validParts` and `problems` come from `readFlow`. `keysLost` is true when an entry was dropped
 * before that, such as the second of two YAML keys with one name.
 */
export function attachPartialFlow(
  exception: Error,
  validParts: unknown,
  problems: readonly Problem[],
  keysLost = false,
): FlowDefinition | undefined {
  if (!isRecord(validParts) || !isSerializable(validParts)) return undefined;
  const definition = toPartialDefinition(validParts);
  const inDataFlow = problems.filter(affectsDataFlow);
  let verifiable: PartialFlow['verifiable'] = inDataFlow.length > 0 ? 'top-level' : 'data-flow';
  if (keysLost || inDataFlow.some(({ at }) => at[0] !== 'steps')) verifiable = 'names';
  partialFlows.set(exception, { definition, verifiable });
  return definition;
}
