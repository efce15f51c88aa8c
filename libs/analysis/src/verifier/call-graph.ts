import type { Diagnostic, FlowDefinition, Limits } from '../../../core/src/index.js';
import { limitMessage, walkSteps, type Problem } from '../../../core/src/internal.js';
import { diagnose } from '../../../runtime/src/parser/source-map.js';

/**
 * Reports each cycle of sub-flows at the step that closes it, and too deep a nesting at the step
 * that passes the limit. `ordered` has each flow after those that it calls.
 */
export function checkCallGraph(
  flows: ReadonlyMap<string, FlowDefinition>,
  limits: Limits,
): { ordered: FlowDefinition[]; diagnostics: Diagnostic[] } {
  const diagnostics: Diagnostic[] = [];
  /** How many blocks and sub-flows enclose each flow's deepest step. */
  const depths = new Map<FlowDefinition, number>();
  const chain: string[] = [];

  /** Yields each flow that must be measured first, as a long chain would overflow the stack. */
  function* measure(definition: FlowDefinition): Generator<FlowDefinition, void> {
    const report = (problem: Problem) => diagnostics.push(diagnose(definition, problem));
    chain.push(definition.name);
    let deepest = 0;
    for (const { step, at, depth } of walkSteps(definition.steps)) {
      deepest = Math.max(deepest, depth);
      const callee = 'flow' in step ? flows.get(step.flow) : undefined;
      if (!callee) continue;
      const start = depths.has(callee) ? -1 : chain.indexOf(callee.name);
      if (start >= 0) {
        const message = `Flows call each other in a cycle: ${[...chain.slice(start), callee.name].join(' → ')}`;
        const suggestion = 'Use repeat for a loop.';
        report({ code: 'flow-cycle', message, suggestion, at: [...at, 'flow'] });
        continue;
      }
      if (!depths.has(callee)) yield callee;
      const inside = depths.get(callee)!;
      deepest = Math.max(deepest, depth + 1 + inside);
      if (inside > limits.maxNesting || depth + 1 + inside <= limits.maxNesting) continue;
      const what = `Blocks and sub-flows are nested ${depth + 1 + inside} deep through this step`;
      const message = limitMessage(what, 'maxNesting', limits);
      report({ code: 'limit', message, at: [...at, 'flow'] });
    }
    chain.pop();
    depths.set(definition, deepest);
  }

  for (const definition of flows.values()) {
    const stack = depths.has(definition) ? [] : [measure(definition)];
    while (stack.length > 0) {
      const { value: callee } = stack.at(-1)!.next();
      if (callee) stack.push(measure(callee));
      else stack.pop();
    }
  }
  return { ordered: [...depths.keys()], diagnostics };
}
