import type { Diagnostic, FlowDefinition } from '../../../core/src/index.js';
import { walkSteps } from '../../../core/src/internal.js';
import { suggestName } from '../../../platform/src/internal.js';
import type { DefinitionPath, Invocation, Problem } from '../../../core/src/internal.js';
import type { ModuleCatalog } from '../../../runtime/src/modules/module-resolver.js';
import { diagnose } from '../../../runtime/src/parser/source-map.js';
import { quote } from './findings.js';

/** What flows may name. A kind of name that is left out is not checked. */
export interface KnownNames {
  readonly catalog?: ModuleCatalog;
  readonly flowNames?: Iterable<string>;
  readonly evaluatorNames?: Iterable<string>;
}

/** Comparing a name with all the known ones is slow, and nobody reads that far. */
const MAX_SUGGESTIONS = 200;

type Unknown = Problem & { readonly suggest: () => string };

function* checkName(
  kind: 'module' | 'operation' | 'flow' | 'evaluator',
  name: string,
  known: ReadonlySet<string> | ReadonlyMap<string, unknown> | undefined,
  at: DefinitionPath,
  owner = 'There is',
): Generator<Unknown> {
  if (!known || known.has(name)) return;
  yield {
    code: `unknown-${kind}`,
    message: `${owner} no ${kind} ${quote(name)}`,
    suggest: () => suggestName(name, known.keys()),
    at: [...at, kind],
  };
}

function* checkCall(
  { module, operation }: Invocation,
  catalog: ModuleCatalog | undefined,
  at: DefinitionPath,
): Generator<Unknown> {
  yield* checkName('module', module, catalog, at);
  const owner = `The module ${quote(module)} has`;
  yield* checkName('operation', operation, catalog?.get(module), at, owner);
}

/** Finds every module, operation, sub-flow and evaluator that is named and does not exist. */
export function checkReferences(
  definitions: readonly FlowDefinition[],
  { catalog, flowNames, evaluatorNames }: KnownNames = {},
): Diagnostic[] {
  const flows = flowNames && new Set(flowNames);
  const evaluators = evaluatorNames && new Set(evaluatorNames);

  function* problemsOf({ evaluator, steps }: FlowDefinition): Generator<Unknown> {
    if (evaluator !== undefined) yield* checkName('evaluator', evaluator, evaluators, []);
    for (const { step, at } of walkSteps(steps)) {
      if ('flow' in step) yield* checkName('flow', step.flow, flows, at);
      if (!('module' in step)) continue;
      yield* checkCall(step, catalog, at);
      if (step.compensate) yield* checkCall(step.compensate, catalog, [...at, 'compensate']);
    }
  }

  let count = 0;
  return definitions.flatMap((definition) =>
    Array.from(problemsOf(definition), ({ suggest, ...problem }) =>
      diagnose(definition, {
        ...problem,
        suggestion: ++count <= MAX_SUGGESTIONS ? suggest() : undefined,
      }),
    ),
  );
}
