import type { ModulesContainer } from '@nestjs/core';
import { FlowDefinitionException } from '../../libs/core/src/index.js';
import type { Diagnostic } from '../../libs/core/src/index.js';
import { readFlowSources } from '../../libs/runtime/src/internal.js';
import { verifyDefinitions } from '../../libs/analysis/src/internal.js';
import { checkRoutes } from '../controllers/check-routes.js';
import { setupError } from '../setup-error.js';
import type { Contracts } from './contracts.js';
import type { BareFlowOptions } from './options.js';

export interface LoadedFlows extends Omit<ReturnType<typeof readFlowSources>, 'diagnostics'> {
  readonly contracts: Contracts;
}

/** `undefined` with an invoker of the app's own, which may call modules that are no Nest provider. */
export function catalogOf(
  { moduleResolver }: Pick<Contracts, 'moduleResolver'>,
  options: BareFlowOptions,
) {
  const knowsModules = options.invoker === undefined || options.moduleResolver !== undefined;
  return knowsModules ? moduleResolver.catalog?.() : undefined;
}

/** The app's operations and evaluators, as the verifier takes them. */
export const environmentOf = (contracts: Contracts, options: BareFlowOptions) => ({
  catalog: catalogOf(contracts, options),
  evaluator: contracts.evaluator,
  evaluators: Object.fromEntries(contracts.evaluators),
});

/** Adds the flows of the app's own resolver. `flowNames` is `undefined` when there may be others. */
export async function resolveFlows(loaded: LoadedFlows, { limits }: BareFlowOptions) {
  const { flows } = loaded.contracts;
  const definitions = [...loaded.definitions];
  const partialFlows = [...loaded.partialFlows];
  const written = [...definitions, ...partialFlows.map(({ definition }) => definition)];
  const names = new Set(written.map(({ name }) => name));
  const diagnostics: Diagnostic[] = [];

  for (const name of new Set(flows?.names?.())) {
    if (names.has(name)) {
      const message = `The flow ${JSON.stringify(name)} comes from both forFeature() and the resolver of forRoot()`;
      diagnostics.push(setupError('duplicate-flow', message, 'Rename or remove one.'));
    }
    names.add(name);
    try {
      const definition = await flows?.resolve(name);
      // It may be data that nothing has checked yet.
      const read = readFlowSources(definition ? [definition] : [], { limits });
      definitions.push(...read.definitions);
      partialFlows.push(...read.partialFlows);
      diagnostics.push(...read.diagnostics);
    } catch (error) {
      if (!(error instanceof FlowDefinitionException)) throw error;
      diagnostics.push(...error.diagnostics);
    }
  }
  const knowsAllNames = !flows || flows.names !== undefined;
  return {
    definitions,
    partialFlows,
    diagnostics,
    flowNames: knowsAllNames ? [...names] : undefined,
  };
}

/** All that the verifier finds in the flows, and every `@RunFlow` that cannot work. */
export async function checkFlows(
  loaded: LoadedFlows,
  options: BareFlowOptions,
  modules: ModulesContainer,
): Promise<Diagnostic[]> {
  const { contracts } = loaded;
  const { definitions, partialFlows, diagnostics, flowNames } = await resolveFlows(loaded, options);
  const readable = new Set(
    [...definitions, ...partialFlows.map((each) => each.definition)].map(({ name }) => name),
  );
  const verified = verifyDefinitions(definitions, {
    ...environmentOf(contracts, options),
    hasOtherFlows: !flowNames?.every((name) => readable.has(name)),
    partialFlows,
    limits: options.limits,
    strict: options.strict,
  });
  return [...diagnostics, ...verified.diagnostics, ...checkRoutes(modules, definitions, flowNames)];
}
