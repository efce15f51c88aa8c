import { MASKED } from '../../../core/src/extension.js';
import { DefaultStepEvaluator, FlowDefinitionException } from '../../../core/src/index.js';
import { PathStepEvaluator } from '../../../core/src/index.js';
import type { Diagnostic, FlowDefinition, StepEvaluator } from '../../../core/src/index.js';
import type { ModuleCatalog } from '../modules/module-resolver.js';
import { diagnose } from '../parser/source-map.js';
import { compileInputSchema } from '../schema/input-schema.js';
import { checkCycles } from './cycles.js';
import { checkDataFlow } from './data-flow.js';
import { quote, type Checking, type Finding } from './findings.js';
import { checkReferences } from './references.js';
import { checkSafety } from './safety.js';
import { shapeOfJsonSchema } from './shape.js';

export interface VerifierEnvironment {
  /** Without it, modules and operations are not checked. */
  readonly catalog?: ModuleCatalog;
  readonly evaluator?: StepEvaluator;
  readonly evaluators?: Readonly<Record<string, StepEvaluator>>;
  /** There may be flows besides these, so a sub-flow that is not among them is no mistake. */
  readonly hasOtherFlows?: boolean;
  /** Warnings count as errors. */
  readonly strict?: boolean;
}

export interface Verdict {
  readonly diagnostics: Diagnostic[];
  /** For each flow without `inputSchema`, the names that it reads from its input. */
  readonly needs: ReadonlyMap<string, ReadonlySet<string>>;
}

/** Every check on flows that have been read. */
export function verifyDefinitions(
  definitions: readonly FlowDefinition[],
  environment: VerifierEnvironment = {},
): Verdict {
  const { catalog, hasOtherFlows, strict } = environment;
  const flat = new DefaultStepEvaluator();
  const evaluators = new Map<string, StepEvaluator>(
    Object.entries({ flat, path: new PathStepEvaluator(), ...environment.evaluators }),
  );
  const flows = new Map(definitions.map((definition) => [definition.name, definition]));
  const needs = new Map<string, Set<string>>();
  const unusable = new Set<string>();
  const credentials: string[] = [];
  const diagnostics = [
    ...checkReferences(definitions, {
      catalog,
      flowNames: hasOtherFlows ? undefined : flows.keys(),
      evaluatorNames: evaluators.keys(),
    }),
    ...checkCycles(flows),
  ];

  const subFlow: Checking['subFlow'] = (name) => {
    const definition = flows.get(name);
    const needed = definition && checkFlow(definition);
    return needed && !unusable.has(name) ? { definition, needs: needed } : undefined;
  };

  function checkFlow(definition: FlowDefinition): Set<string> {
    const { name, inputSchema, evaluator: evaluatorName } = definition;
    if (needs.has(name)) return needs.get(name)!;
    const needed = new Set<string>();
    needs.set(name, needed);
    const report = (finding: Finding) =>
      void diagnostics.push(diagnose(definition, finding, finding.severity));
    const schemaFaults = faultsOfSchema(definition);
    diagnostics.push(...schemaFaults);
    if (schemaFaults.length > 0) unusable.add(name);

    const evaluator = evaluatorName
      ? evaluators.get(evaluatorName)
      : (environment.evaluator ?? flat);
    if (!evaluator) return needed;
    const checking = { definition, evaluator, catalog, subFlow, report };
    credentials.push(...checkSafety(checking));
    if (!evaluator.references) report(unverifiable(definition));
    else if (schemaFaults.length === 0) {
      const places = checkDataFlow(checking, inputSchema && shapeOfJsonSchema(inputSchema));
      for (const each of places.keys()) needed.add(each);
      const [at] = places.values();
      const message = `The flow ${quote(name)} needs these inputs: ${[...needed].join(', ')}`;
      const suggestion = 'Declare them in inputSchema, so that a misspelt name is an error.';
      if (at) report({ severity: 'info', code: 'needs-input', message, suggestion, at });
    }
    return needed;
  }
  for (const definition of definitions) checkFlow(definition);

  const finish = (diagnostic: Diagnostic): Diagnostic => ({
    ...diagnostic,
    ...(strict && diagnostic.severity === 'warning' && { severity: 'error' }),
    ...(diagnostic.sourceLine && { sourceLine: redact(diagnostic.sourceLine, credentials) }),
  });
  return { diagnostics: diagnostics.map(finish).sort(byPlace), needs };
}

function faultsOfSchema(definition: FlowDefinition): readonly Diagnostic[] {
  try {
    if (definition.inputSchema) compileInputSchema(definition);
    return [];
  } catch (error) {
    if (error instanceof FlowDefinitionException) return error.diagnostics;
    throw error;
  }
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

const CREDENTIAL_START = 6;

/** A long line is shown in part, so a credential is found by its start and cut off with the rest. */
function redact(line: string, credentials: readonly string[]): string {
  const starts = credentials.map((text) => line.indexOf(text.slice(0, CREDENTIAL_START)));
  const first = Math.min(...starts.filter((start) => start >= 0));
  return first === Infinity ? line : line.slice(0, first) + MASKED;
}

export function byPlace(one: Diagnostic, other: Diagnostic): number {
  const [file = '', otherFile = ''] = [one.file, other.file];
  if (file !== otherFile) return file < otherFile ? -1 : 1;
  return (one.line ?? 0) - (other.line ?? 0) || (one.column ?? 0) - (other.column ?? 0);
}
