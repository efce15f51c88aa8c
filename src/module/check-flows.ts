import type { ModulesContainer } from '@nestjs/core';
import { FlowDefinitionException } from '../../libs/core/src/index.js';
import type { Diagnostic, FlowDefinition } from '../../libs/core/src/index.js';
import { checkReferences } from '../../libs/runtime/src/internal.js';
import { checkRoutes } from '../controllers/run-flow.js';
import { problem } from '../problems.js';
import type { Contracts } from './contracts.js';
import type { BareFlowOptions } from './options.js';

export interface LoadedFlows {
  readonly contracts: Contracts;
  readonly definitions: readonly FlowDefinition[];
}

/** `undefined` with an invoker of the app's own, which may call what no provider stands for. */
export function catalogOf({ moduleResolver }: Contracts, options: BareFlowOptions) {
  const knowsModules = options.invoker === undefined || options.moduleResolver !== undefined;
  return knowsModules ? moduleResolver.catalog?.() : undefined;
}

/** Finds every name, in a flow or in `@RunFlow`, that leads nowhere. */
export async function checkFlows(
  loaded: LoadedFlows,
  options: BareFlowOptions,
  modules: ModulesContainer,
): Promise<Diagnostic[]> {
  const { flows, evaluators } = loaded.contracts;
  const definitions = [...loaded.definitions];
  const names = new Set(definitions.map(({ name }) => name));
  const diagnostics: Diagnostic[] = [];

  for (const name of new Set(flows?.names?.())) {
    if (names.has(name)) {
      const message = `The flow ${JSON.stringify(name)} comes from both forFeature() and the resolver of forRoot()`;
      diagnostics.push(problem('duplicate-flow', message, 'Rename or remove one.'));
    }
    names.add(name);
    try {
      const definition = await flows?.resolve(name);
      if (definition) definitions.push(definition);
    } catch (error) {
      if (!(error instanceof FlowDefinitionException)) throw error;
      diagnostics.push(...error.diagnostics);
    }
  }

  const flowNames = flows && !flows.names ? undefined : [...names];
  return [
    ...diagnostics,
    ...checkReferences(definitions, {
      catalog: catalogOf(loaded.contracts, options),
      flowNames,
      evaluatorNames: ['flat', 'path', ...evaluators.keys()],
    }),
    ...checkRoutes(modules, definitions, flowNames),
  ];
}
