import type { DataRecord } from '../values/data.js';
import type { CompiledFlow } from './node.js';

export const declaresSignals = ({ definition }: CompiledFlow): boolean =>
  definition.signals !== undefined;

/**
 * The signals that a run takes, given its flow and all sub-flows, each with the schemas that its
 * payload must fit. A flow without `signals` adds the names that it waits for, and no schema.
 * Gives `undefined` if no flow has `signals`: such a run takes anything.
 */
export function acceptedSignals(
  flows: readonly CompiledFlow[],
): Map<string, DataRecord[]> | undefined {
  if (!flows.some(declaresSignals)) return undefined;
  const accepted = new Map<string, DataRecord[]>();
  const add = (name: string, ...schemas: DataRecord[]) =>
    accepted.set(name, [...(accepted.get(name) ?? []), ...schemas]);
  for (const { definition, nodes } of flows) {
    const { signals } = definition;
    if (signals) for (const [name, schema] of Object.entries(signals)) add(name, schema);
    else for (const node of nodes) if (node.kind === 'waitFor') add(node.signal);
  }
  return accepted;
}
