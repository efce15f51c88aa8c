import { DefaultStepEvaluator, PathStepEvaluator } from '../../core/src/index.js';
import type { FlowDefinition, StepEvaluator } from '../../core/src/index.js';
import { compile, type CompiledFlow } from '../../core/src/internal.js';

export interface EvaluatorOptions {
  /** For flows that name none. Default: `flat`. */
  readonly evaluator?: StepEvaluator;
  readonly evaluators?: Readonly<Record<string, StepEvaluator>>;
}

function refuseToEvaluate(): never {
  throw new Error('A flow that names an unknown evaluator can be analysed, but not run');
}

/** Takes the place of an evaluator that does not exist, so that the flow's other checks can run. */
export const UNKNOWN_EVALUATOR: StepEvaluator = {
  evaluateInput: refuseToEvaluate,
  evaluateOutput: refuseToEvaluate,
};

export interface CompiledFlows {
  readonly byDefinition: ReadonlyMap<FlowDefinition, CompiledFlow>;
  /** What `flow:` steps are linked to. Of two flows with the same name, it has the later one. */
  readonly byName: ReadonlyMap<string, CompiledFlow>;
  readonly evaluatorNames: readonly string[];
}

/** Compiles each flow once and links sub-flows. Unknown names and cycles are left to the checks. */
export function compileFlows(
  definitions: readonly FlowDefinition[],
  options: EvaluatorOptions = {},
): CompiledFlows {
  const flat = new DefaultStepEvaluator();
  const evaluators = new Map<string, StepEvaluator>(
    Object.entries({ flat, path: new PathStepEvaluator(), ...options.evaluators }),
  );
  const byDefinition = new Map<FlowDefinition, CompiledFlow>();
  const byName = new Map<string, CompiledFlow>();
  const subFlow = (name: string) => byName.get(name);
  for (const definition of definitions) {
    const evaluator = definition.evaluator
      ? (evaluators.get(definition.evaluator) ?? UNKNOWN_EVALUATOR)
      : (options.evaluator ?? flat);
    const flow = byDefinition.get(definition) ?? compile(definition, { evaluator, subFlow });
    byDefinition.set(definition, flow);
    byName.set(flow.name, flow);
  }
  return { byDefinition, byName, evaluatorNames: [...evaluators.keys()] };
}
