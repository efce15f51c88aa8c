import type { Plan } from '../../../core/src/internal.js';

/** What in a flow and its sub-flows gives a recording of it more to leave open. */
export interface PlanTraits {
  readonly hasCommit: boolean;
  /** Every code that a `catch` entry names. */
  readonly caughtCodes: readonly string[];
}

export function traitsOfPlan({ root, subFlows }: Plan): PlanTraits {
  const flows = [root, ...subFlows.values()];
  const nodes = flows.flatMap((flow) => flow.nodes);
  const entries = [...flows, ...nodes].flatMap((handlers) => handlers.catch ?? []);
  return {
    hasCommit: nodes.some(({ commit }) => commit),
    caughtCodes: [...new Set(entries.flatMap(({ codes }) => codes ?? []))],
  };
}
