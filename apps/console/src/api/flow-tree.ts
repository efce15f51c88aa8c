import { useMemo } from 'react';
import { compile, type CompiledFlow } from '../../../../libs/core/src/internal.js';
import type { FlowTree } from './types.js';

export interface CompiledTree {
  readonly root: CompiledFlow;
  readonly subFlows: ReadonlyMap<string, CompiledFlow>;
}

/** The API sends plain definitions. This compiles them, and links each `flow:` step to its flow. */
export function useCompiledTree({ definition, subFlows }: FlowTree): CompiledTree {
  return useMemo(() => {
    const compiled = new Map<string, CompiledFlow>();
    const options = { subFlow: (name: string) => compiled.get(name) };
    for (const [name, each] of Object.entries(subFlows)) compiled.set(name, compile(each, options));
    return { root: compile(definition, options), subFlows: compiled };
  }, [definition, subFlows]);
}
