import type { ModulesContainer } from '@nestjs/core';
import type { Diagnostic, FlowDefinition } from '../../libs/core/src/index.js';
import { compile, parks } from '../../libs/core/src/internal.js';
import { suggestName } from '../../libs/platform/src/internal.js';
import { controllersOf, nameOfToken, prototypeOf, providersOf } from '../container.js';
import { setupError } from '../setup-error.js';
import { runFlowMetadata } from './run-flow.js';

/** Describes the first step, in a flow or its sub-flows, that only a durable run can take. */
function whyDurable(
  name: string,
  flows: ReadonlyMap<string, FlowDefinition>,
  seen = new Set<string>(),
): string | undefined {
  if (seen.has(name)) return undefined;
  seen.add(name);
  const definition = flows.get(name);
  if (!definition) return undefined;
  const flow = compile(definition);
  if (parks(flow)) return `${JSON.stringify(name)} has park`;
  if (flow.concurrency.length > 0) return `${JSON.stringify(name)} has concurrency`;
  for (const node of flow.nodes) {
    if (node.durableKey) {
      const reason = node.kind === 'waitFor' ? 'waits for a signal' : `has ${node.durableKey}`;
      return `step ${JSON.stringify(node.name)} of ${JSON.stringify(name)} ${reason}`;
    }
    const inner = node.kind === 'subFlow' && whyDurable(node.flowName, flows, seen);
    if (inner) return inner;
  }
  return undefined;
}

/** Nest leaves out a field resolver's interceptors and filters unless the app asks for them. */
function lacksFieldEnhancers(handler: unknown, modules: ModulesContainer): boolean {
  if (typeof handler !== 'function') return false;
  const keys = ['graphql:resolve_property', 'graphql:resolve_reference'];
  if (!keys.some((key) => Reflect.getMetadata(key, handler))) return false;
  const enabled = providersOf(modules)
    .filter(({ token, instance }) => token === 'GqlModuleOptions' && instance)
    .map(
      ({ instance }) => (instance as { fieldResolverEnhancers?: string[] }).fieldResolverEnhancers,
    );
  return (
    enabled.length > 0 &&
    !enabled.some((each) => each?.includes('interceptors') && each.includes('filters'))
  );
}

/** `flowNames` is `undefined` when the app's resolver cannot list its flows. */
export function checkRoutes(
  modules: ModulesContainer,
  definitions: readonly FlowDefinition[],
  flowNames: readonly string[] | undefined,
): Diagnostic[] {
  const flows = new Map(definitions.map((definition) => [definition.name, definition]));
  // A GraphQL resolver is a provider.
  const owners = [
    ...controllersOf(modules),
    ...providersOf(modules).filter((each) => !each.isAlias),
  ];
  return owners.flatMap((owner) =>
    runFlowMetadata.of(prototypeOf(owner)).flatMap(([key, name]) => {
      const route = `@RunFlow on ${nameOfToken(owner.token)}.${String(key)}()`;
      if (flowNames && !flowNames.includes(name)) {
        const message = `${route} names the unknown flow ${JSON.stringify(name)}`;
        return setupError('unknown-flow', message, suggestName(name, flowNames));
      }
      if (lacksFieldEnhancers(Reflect.get(prototypeOf(owner)!, key), modules)) {
        return setupError(
          'field-resolver-enhancers',
          `${route} is on a field resolver, whose interceptors and filters are turned off`,
          "Give GraphQLModule the option fieldResolverEnhancers: ['interceptors', 'filters'].",
        );
      }
      const reason = whyDurable(name, flows);
      if (!reason) return [];
      return setupError(
        'needs-durable-run',
        `${route} cannot run ${JSON.stringify(name)}, because ${reason}`,
        'Start it with FlowRuns.start(), from bareflow/durable.',
      );
    }),
  );
}
