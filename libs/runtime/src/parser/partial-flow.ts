import type { DataRecord, FlowDefinition } from '../../../core/src/index.js';
import { isRecord, type Problem } from '../../../core/src/internal.js';

/** What could be read of a flow with mistakes. It is for the verifier, and can never be run. */
export interface PartialFlow {
  /** Every step is in its place, an unreadable one as an empty group. */
  readonly definition: FlowDefinition;
  /** The widest part that no mistake can have changed the meaning of. */
  readonly verifiable: 'data-flow' | 'top-level' | 'names';
}

const partialFlows = new WeakMap<Error, PartialFlow>();

export const partialFlowOf = (exception: Error): PartialFlow | undefined =>
  partialFlows.get(exception);

/** Keys that have no say in which names are set and read. */
const INERT =
  /^(retry|maxAttempts|multiplier|jitter|(timeout|delay|maxDelay)Millis|maxIterations|concurrency|whenUnknown|description|metadata)$/;

function isInert({ code, at, key }: Problem): boolean {
  return code === 'duplicate-step' || INERT.test(String(key ?? at.at(-1))) || at.at(-2) === 'retry';
}

const withoutGaps = (part: unknown): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(isRecord(part) ? part : {}).filter(([, value]) => value !== undefined),
  );

const mendList = (list: unknown): DataRecord[] => (Array.isArray(list) ? list.map(mendStep) : []);
const isCall = ({ module, operation }: DataRecord) => Boolean(module && operation);

function mendStep(read: unknown): DataRecord {
  const step: Record<string, unknown> = { name: '', ...withoutGaps(read) };
  if (!isCall(withoutGaps(step.compensate))) delete step.compensate;
  if (isCall(step) || step.flow || step.sleep || withoutGaps(step.waitFor).signal) return step;
  if (step.parallel) return { ...step, parallel: mendList(step.parallel) };
  for (const kind of ['repeat', 'forEach']) {
    const block = withoutGaps(step[kind]);
    if (block.steps) return { ...step, [kind]: { ...block, steps: mendList(block.steps) } };
  }
  if (!step.switch) return { name: step.name, steps: mendList(step.steps) };
  const { value, cases, default: otherwise } = withoutGaps(step.switch);
  const lists = Object.entries(withoutGaps(cases)).map(([key, list]) => [key, mendList(list)]);
  const mended = { value, cases: Object.fromEntries(lists) as DataRecord };
  return { ...step, switch: otherwise ? { ...mended, default: mendList(otherwise) } : mended };
}

/** A definition in code may hold a value that holds itself. */
function hasAnEnd(data: DataRecord): boolean {
  try {
    return Boolean(JSON.stringify(data));
  } catch {
    return false;
  }
}

/** `remains` is what `readFlow` kept. `keysLost` tells that the YAML itself dropped some entry. */
export function attachPartialFlow(
  exception: Error,
  remains: unknown,
  problems: readonly Problem[],
  keysLost = false,
): FlowDefinition | undefined {
  if (!isRecord(remains) || !hasAnEnd(remains)) return undefined;
  const flow = withoutGaps(remains);
  if (Array.isArray(flow.sensitive)) flow.sensitive = flow.sensitive.filter(Boolean);
  const definition = {
    name: '',
    ...flow,
    steps: mendList(flow.steps),
  } as unknown as FlowDefinition;
  const harmful = problems.filter((problem) => !isInert(problem));
  let verifiable: PartialFlow['verifiable'] = harmful.length > 0 ? 'top-level' : 'data-flow';
  if (keysLost || harmful.some(({ at }) => at[0] !== 'steps')) verifiable = 'names';
  partialFlows.set(exception, { definition, verifiable });
  return definition;
}
