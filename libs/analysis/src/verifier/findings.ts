import type { Diagnostic, FlowDefinition, StepEvaluator } from '../../../core/src/index.js';
import type { Problem } from '../../../core/src/internal.js';
import type { ModuleCatalog } from '../../../runtime/src/modules/module-resolver.js';

export interface Finding extends Problem {
  readonly severity: Diagnostic['severity'];
}

interface SubFlow {
  readonly definition: FlowDefinition;
  /** Absent if the flow names an unknown one. */
  readonly evaluator: StepEvaluator | undefined;
  readonly needs: ReadonlySet<string>;
}

/** What the checks of one flow can see and say. */
export interface Checking {
  readonly definition: FlowDefinition;
  readonly evaluator: StepEvaluator;
  readonly catalog: ModuleCatalog | undefined;
  /** Another flow, with the inputs that it reads when it has no `inputSchema`. */
  subFlow(name: string): SubFlow | undefined;
  report(finding: Finding): void;
}

export const quote = (name: string): string => JSON.stringify(name);
