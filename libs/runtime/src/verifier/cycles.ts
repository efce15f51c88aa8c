import type { Diagnostic, FlowDefinition } from '../../../core/src/index.js';
import { walkSteps } from '../../../core/src/internal.js';
import { diagnose } from '../parser/source-map.js';

/** Reports each cycle of sub-flows once, at the step that closes it. */
export function checkCycles(flows: ReadonlyMap<string, FlowDefinition>): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const done = new Set<string>();
  const chain: string[] = [];

  const visit = (definition: FlowDefinition | undefined): void => {
    if (!definition || done.has(definition.name)) return;
    chain.push(definition.name);
    for (const { step, at } of walkSteps(definition.steps)) {
      if (!('flow' in step)) continue;
      const start = chain.indexOf(step.flow);
      if (start < 0) {
        visit(flows.get(step.flow));
        continue;
      }
      const message = `Flows call each other in a cycle: ${[...chain.slice(start), step.flow].join(' → ')}`;
      const suggestion = 'Use repeat for a loop.';
      diagnostics.push(
        diagnose(definition, { code: 'flow-cycle', message, suggestion, at: [...at, 'flow'] }),
      );
    }
    done.add(chain.pop()!);
  };
  for (const definition of flows.values()) visit(definition);
  return diagnostics;
}
