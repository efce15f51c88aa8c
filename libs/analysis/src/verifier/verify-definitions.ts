import { MASKED } from '../../../core/src/internal.js';
import { DefaultStepEvaluator } from '../../../core/src/index.js';
import { PathStepEvaluator } from '../../../core/src/index.js';
import type { Diagnostic, FlowDefinition, Limits, StepEvaluator } from '../../../core/src/index.js';
import { resolveLimits } from '../../../platform/src/internal.js';
import type { ModuleCatalog } from '../../../runtime/src/modules/module-resolver.js';
import type { PartialFlow } from '../../../runtime/src/parser/partial-flow.js';
import { diagnose } from '../../../runtime/src/parser/source-map.js';
import { checkCallGraph } from './call-graph.js';
import { checkDataFlow } from './data-flow.js';
import { quote, type Checking, type Finding } from './findings.js';
import { checkReferences } from './references.js';
import { checkLiterals, checkMasking } from './safety.js';
import { faultsOfSchema } from './schema-faults.js';
import { shapeOfJsonSchema } from './shape.js';

export interface VerifierEnvironment {
  /** Without it, modules and operations are not checked. */
  readonly catalog?: ModuleCatalog;
  readonly evaluator?: StepEvaluator;
  readonly evaluators?: Readonly<Record<string, StepEvaluator>>;
  /** There may be flows besides these, so a sub-flow that is not among them is no mistake. */
  readonly hasOtherFlows?: boolean;
  /** What could be read of the flows that were refused. */
  readonly partialFlows?: readonly PartialFlow[];
  readonly limits?: Partial<Limits>;
  /** Warnings count as errors. */
  readonly strict?: boolean;
}

export interface Verdict {
  readonly diagnostics: Diagnostic[];
  /** For each flow without `inputSchema`, the names that it reads from its input. */
  readonly needs: ReadonlyMap<string, ReadonlySet<string>>;
}

/** Findings about one value, which stay true whatever an unreadable step was meant to be. */
const LOCAL_FINDING =
  /^(literal-credential|unknown-input|(invalid|embedded|nested|not-a)-placeholder)$/;

function canJudge(code: string, sound: PartialFlow['verifiable'] = 'data-flow'): boolean {
  if (sound === 'names') return code === 'literal-credential';
  return sound === 'data-flow' || LOCAL_FINDING.test(code);
}

/** Every check on flows that have been read. */
export function verifyDefinitions(
  definitions: readonly FlowDefinition[],
  environment: VerifierEnvironment = {},
): Verdict {
  const { catalog, hasOtherFlows, strict, partialFlows = [] } = environment;
  const flat = new DefaultStepEvaluator();
  const evaluators = new Map<string, StepEvaluator>(
    Object.entries({ flat, path: new PathStepEvaluator(), ...environment.evaluators }),
  );
  const soundness = new Map(
    partialFlows.map(({ definition, verifiable: sound }) => [definition, sound]),
  );
  const all = [...soundness.keys(), ...definitions];
  const flows = new Map(all.map((definition) => [definition.name, definition]));
  const graph = checkCallGraph(flows, resolveLimits(environment.limits));
  const flowNames = hasOtherFlows ? undefined : flows.keys();
  const diagnostics = [
    ...checkReferences(all, { catalog, flowNames, evaluatorNames: evaluators.keys() }),
    ...graph.diagnostics,
  ];

  const needs = new Map<string, ReadonlySet<string>>();
  const callees = new Map<string, ReturnType<Checking['subFlow']>>();
  for (const definition of new Set([...graph.ordered, ...all])) {
    const { name, evaluator: evaluatorName } = definition;
    const sound = soundness.get(definition) ?? 'data-flow';
    const report = ({ severity, ...problem }: Finding) => {
      if (canJudge(problem.code, sound)) diagnostics.push(diagnose(definition, problem, severity));
    };
    const evaluator = evaluatorName
      ? evaluators.get(evaluatorName)
      : (environment.evaluator ?? flat);
    const schemaFaults = faultsOfSchema(definition);
    diagnostics.push(...schemaFaults);
    checkLiterals({ definition, report }, !evaluator || evaluator.references !== undefined);

    const subFlow = (callee: string) => callees.get(callee);
    const isUsable = schemaFaults.length === 0;
    const needed = evaluator
      ? checkFlow({ definition, evaluator, catalog, subFlow, report }, isUsable)
      : new Set<string>();
    if (flows.get(name) !== definition) continue;
    if (!soundness.has(definition)) needs.set(name, needed);
    if (isUsable && sound === 'data-flow')
      callees.set(name, { definition, evaluator, needs: needed });
  }

  const judged = withoutCredentials(diagnostics).map((each): Diagnostic =>
    strict && each.severity === 'warning' ? { ...each, severity: 'error' } : each,
  );
  return { diagnostics: judged.sort(byPlace), needs };
}

/** Gives the inputs that the flow needs and does not declare. */
function checkFlow(checking: Checking, hasUsableSchema: boolean): Set<string> {
  const { definition, evaluator } = checking;
  checkMasking(checking);
  if (!evaluator.references) {
    checking.report(unverifiable(definition));
    return new Set();
  }
  const { name, inputSchema } = definition;
  // A schema that is wrong could have declared anything.
  const declared = hasUsableSchema ? inputSchema : { additionalProperties: true };
  const places = checkDataFlow(checking, declared && shapeOfJsonSchema(declared));
  const [at] = places.values();
  const message = `The flow ${quote(name)} needs these inputs: ${[...places.keys()].join(', ')}`;
  const suggestion = 'Declare them in inputSchema, so that a misspelt name is an error.';
  if (at) checking.report({ severity: 'info', code: 'needs-input', message, suggestion, at });
  return new Set(places.keys());
}

function unverifiable({ evaluator, sensitive }: FlowDefinition): Finding {
  const masking = sensitive?.length
    ? ', and every mapped key is masked in case it is a secret'
    : '';
  return {
    severity: 'warning',
    code: 'unverifiable',
    message: `The flow's evaluator has no references() method, so its names are not checked${masking}`,
    suggestion: 'Add references() to the evaluator.',
    at: [evaluator ? 'evaluator' : 'name'],
  };
}

/** A line alone does not show every credential for what it is, as when its key is a line above. */
function withoutCredentials(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const cuts = new Map<string, number>();
  for (const { code, file, line, column = 1 } of diagnostics) {
    const place = `${file}:${line}`;
    if (code === 'literal-credential')
      cuts.set(place, Math.min(column - 1, cuts.get(place) ?? Infinity));
  }
  return diagnostics.map((each) => {
    const cut = cuts.get(`${each.file}:${each.line}`) ?? Infinity;
    const { sourceLine = '' } = each;
    if (cut >= sourceLine.replace(MASKED, '').length) return each;
    return { ...each, sourceLine: sourceLine.slice(0, cut) + MASKED };
  });
}

export function byPlace(one: Diagnostic, other: Diagnostic): number {
  const [file = '', otherFile = ''] = [one.file, other.file];
  if (file !== otherFile) return file < otherFile ? -1 : 1;
  return (one.line ?? 0) - (other.line ?? 0) || (one.column ?? 0) - (other.column ?? 0);
}
