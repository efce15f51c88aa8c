import type { FlowDefinitionResolver } from '../contracts.js';
import type { FlowDefinition, Mapping } from '../definition/definition.js';
import { FlowDefinitionException } from '../definition/diagnostic.js';
import { suggestName } from '../definition/nearest.js';
import { readFlow } from '../definition/read-flow.js';
import type { Problem } from '../definition/shapes.js';
import { walkSteps, type PlacedStep } from '../definition/walk.js';
import { limitMessage } from '../limits.js';
import { NOT_OWNED, traitsOf } from '../values/ownership.js';
import type { Mask } from '../values/show.js';
import type { EvaluatedFlow, InputCheck, Settings } from './options.js';

export interface PreparedFlow extends EvaluatedFlow {
  readonly checkInput: InputCheck | undefined;
  /** Single values such as `when`, each in a lasting mapping, so that it is compiled once. */
  readonly valueMappings: Map<unknown, Mapping>;
  readonly steps: readonly PlacedStep[];
  /** The step names that are written differently in a path, if there are any. */
  readonly escapedNames: ReadonlyMap<string, string> | undefined;
  readonly subFlowSteps: readonly { name: string; depth: number }[];
}

/** A flow with all its sub-flows, checked and fixed before the first step. */
export interface Plan {
  readonly root: PreparedFlow;
  readonly subFlows: ReadonlyMap<string, PreparedFlow>;
  readonly createMask: (() => Mask) | undefined;
  /** A step that only a durable run can take. */
  readonly signalStep: string | undefined;
}

export function refusal(
  flowName: unknown,
  ...problems: readonly Omit<Problem, 'at'>[]
): FlowDefinitionException {
  const file = typeof flowName === 'string' ? `flow ${JSON.stringify(flowName)}` : 'flow';
  return new FlowDefinitionException(
    problems.map(({ code, message, suggestion }) => {
      return { severity: 'error', code, message, file, ...(suggestion && { suggestion }) };
    }),
  );
}

/** Escaped so that no two places share a path, which idempotency keys and the journal rely on. */
function escapeNames(steps: readonly PlacedStep[]): Map<string, string> | undefined {
  const escaped = new Map<string, string>();
  for (const { step } of steps) {
    const segment = step.name.replaceAll(/[/[\\]/g, '\\$&');
    if (segment !== step.name) escaped.set(step.name, segment);
  }
  return escaped.size > 0 ? escaped : undefined;
}

export class Planner {
  private readonly prepared = new WeakMap<FlowDefinition, PreparedFlow>();
  private readonly plans = new WeakMap<PreparedFlow, Plan>();

  constructor(private readonly settings: Settings) {}

  /** Answers synchronously for a flow without sub-flows. */
  plan(definition: FlowDefinition, flows = this.settings.flows): Plan | Promise<Plan> {
    const root = this.prepare(definition);
    if (root.subFlowSteps.length > 0) return this.planWithSubFlows(root, flows);
    return this.plans.get(root) ?? this.assemble(root, new Map());
  }

  private prepare(given: FlowDefinition): PreparedFlow {
    const known = this.prepared.get(given);
    if (known) return known;
    const { limits, evaluators, compileInputSchema, compileMask } = this.settings;
    const { definition, problems } = readFlow(given, limits);
    if (problems) throw refusal((given as Partial<FlowDefinition> | null)?.name, ...problems);

    const { name, evaluator: evaluatorName, inputSchema, sensitive } = definition;
    const evaluator = evaluatorName ? evaluators.get(evaluatorName) : this.settings.evaluator;
    if (!evaluator) {
      const message = `There is no evaluator named "${evaluatorName}"`;
      const suggestion = suggestName(evaluatorName!, evaluators.keys());
      throw refusal(name, { code: 'unknown-evaluator', message, suggestion });
    }
    if (inputSchema && !compileInputSchema) throw unsupported(name, 'inputSchema');
    if (sensitive?.length && !compileMask) throw unsupported(name, 'sensitive');

    const steps = [...walkSteps(definition.steps)];
    const subFlowSteps = steps.flatMap(({ step, depth }) =>
      'flow' in step ? { name: step.flow, depth } : [],
    );
    const checkInput = inputSchema && compileInputSchema?.(definition);
    const flow = {
      definition,
      evaluator,
      checkInput,
      valueMappings: new Map(),
      steps,
      escapedNames: escapeNames(steps),
      subFlowSteps,
    };
    // A definition that can still change has to be read again for each run.
    if (traitsOf(given) !== NOT_OWNED) this.prepared.set(given, flow);
    return flow;
  }

  private async planWithSubFlows(
    root: PreparedFlow,
    flows: FlowDefinitionResolver | undefined,
  ): Promise<Plan> {
    const { limits } = this.settings;
    const rootName = root.definition.name;
    if (!flows) throw unsupported(rootName, 'flow');
    const subFlows = new Map<string, PreparedFlow>();
    const visitedAt = new Map<string, number>();

    const visit = async (flow: PreparedFlow, chain: string[], base: number): Promise<void> => {
      if (base > 0 && flow.steps.some(({ depth }) => base + depth > limits.maxNesting)) {
        const what = `Blocks and sub-flows are nested too deeply in ${chain.join(' → ')}`;
        throw refusal(rootName, {
          code: 'limit',
          message: limitMessage(what, 'maxNesting', limits),
        });
      }
      for (const { name, depth } of flow.subFlowSteps) {
        if (chain.includes(name)) {
          const message = `Flows call each other in a cycle: ${[...chain, name].join(' → ')}`;
          throw refusal(rootName, { code: 'flow-cycle', message });
        }
        if ((visitedAt.get(name) ?? -1) >= base + depth) continue;
        const subFlow = subFlows.get(name) ?? (await this.resolve(name, flow, flows));
        subFlows.set(name, subFlow);
        await visit(subFlow, [...chain, name], base + depth + 1);
        visitedAt.set(name, base + depth);
      }
    };
    await visit(root, [rootName], 0);

    const known = this.plans.get(root);
    const same = known && [...subFlows].every(([name, flow]) => known.subFlows.get(name) === flow);
    return same ? known : this.assemble(root, subFlows);
  }

  private async resolve(
    name: string,
    caller: PreparedFlow,
    flows: FlowDefinitionResolver,
  ): Promise<PreparedFlow> {
    const definition = await flows.resolve(name);
    if (definition) return this.prepare(definition);
    throw refusal(caller.definition.name, {
      code: 'unknown-flow',
      message: `There is no flow named ${JSON.stringify(name)}`,
      suggestion: flows.names && suggestName(name, flows.names()),
    });
  }

  private assemble(root: PreparedFlow, subFlows: Map<string, PreparedFlow>): Plan {
    const flows = [root, ...subFlows.values()];
    const hasSecrets = flows.some(({ definition }) => definition.sensitive?.length);
    const createMask = hasSecrets ? this.settings.compileMask?.(flows) : undefined;
    const waiting = flows.flatMap(({ steps }) => steps).find(({ step }) => 'waitFor' in step);
    const plan = { root, subFlows, createMask, signalStep: waiting?.step.name };
    this.plans.set(root, plan);
    return plan;
  }
}

function unsupported(flowName: string, key: string): FlowDefinitionException {
  return refusal(flowName, {
    code: 'unsupported-key',
    message: `This engine was given no means to honour the key "${key}"`,
    suggestion:
      'Run the flow with FlowExecutor, or with the FlowEngine that BareFlowModule provides.',
  });
}
