import type { Diagnostic, Limits } from '../../../core/src/index.js';
import { limitMessage, type CompiledFlow, type Problem } from '../../../core/src/internal.js';
import { diagnose } from '../../../runtime/src/internal.js';

/**
 * Reports each cycle of sub-flows at the step that closes it, and too deep a nesting at the step
 * that passes the limit. `ordered` has each flow after those that it calls.
 */
export function checkCallGraph(
  flows: Iterable<CompiledFlow>,
  limits: Limits,
): { ordered: CompiledFlow[]; diagnostics: Diagnostic[] } {
  const diagnostics: Diagnostic[] = [];
  /** How many blocks and sub-flows enclose each flow's deepest step. */
  const depths = new Map<CompiledFlow, number>();
  const callers: string[] = [];

  /** Yields each flow that must be measured first: recursion would overflow on a long chain. */
  function* measure(flow: CompiledFlow): Generator<CompiledFlow, void> {
    const report = (problem: Problem) => diagnostics.push(diagnose(flow.definition, problem));
    callers.push(flow.name);
    let deepest = 0;
    for (const node of flow.nodes) {
      const { depth } = node;
      deepest = Math.max(deepest, depth);
      const callee = node.kind === 'subFlow' ? node.target() : undefined;
      if (!callee) continue;
      const at = [...node.at, 'flow'];
      const start = depths.has(callee) ? -1 : callers.indexOf(callee.name);
      if (start >= 0) {
        const message = `Flows call each other in a cycle: ${[...callers.slice(start), callee.name].join(' → ')}`;
        report({ code: 'flow-cycle', message, suggestion: 'Use repeat for a loop.', at });
        continue;
      }
      if (!depths.has(callee)) yield callee;
      const inside = depths.get(callee)!;
      const total = depth + 1 + inside;
      deepest = Math.max(deepest, total);
      // A callee that is too deep by itself has been reported already.
      if (inside > limits.maxNesting || total <= limits.maxNesting) continue;
      const what = `Blocks and sub-flows are nested ${total} deep through this step`;
      report({ code: 'limit', message: limitMessage(what, 'maxNesting', limits), at });
    }
    callers.pop();
    depths.set(flow, deepest);
  }

  for (const flow of flows) {
    const stack = depths.has(flow) ? [] : [measure(flow)];
    while (stack.length > 0) {
      const { value: callee } = stack.at(-1)!.next();
      if (callee) stack.push(measure(callee));
      else stack.pop();
    }
  }
  return { ordered: [...depths.keys()], diagnostics };
}
