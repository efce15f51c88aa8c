import type { ModulesContainer } from '@nestjs/core';
import type { Diagnostic, FlowDefinition } from '../../libs/core/src/index.js';
import { compile } from '../../libs/core/src/internal.js';
import { suggestName } from '../../libs/platform/src/internal.js';
import { controllersOf, nameOfToken, prototypeOf } from '../container.js';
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
  for (const node of definition ? compile(definition).nodes : []) {
    if (node.needsStore) {
      const reason = node.kind === 'waitFor' ? 'waits for a signal' : `has ${node.kind}`;
      return `step ${JSON.stringify(node.name)} of ${JSON.stringify(name)} ${reason}`;
    }
    const inner = node.kind === 'subFlow' && whyDurable(node.flowName, flows, seen);
    if (inner) return inner;
  }
  return undefined;
}

/** `flowNames` is `undefined` when the app's resolver cannot list its flows. */
export function checkRoutes(
  modules: ModulesContainer,
  definitions: readonly FlowDefinition[],
  flowNames: readonly string[] | undefined,
): Diagnostic[] {
  const flows = new Map(definitions.map((definition) => [definition.name, definition]));
  return controllersOf(modules).flatMap((controller) =>
    runFlowMetadata.of(prototypeOf(controller)).flatMap(([key, name]) => {
      const route = `@RunFlow on ${nameOfToken(controller.token)}.${String(key)}()`;
      if (flowNames && !flowNames.includes(name)) {
        const message = `${route} names the unknown flow ${JSON.stringify(name)}`;
        return setupError('unknown-flow', message, suggestName(name, flowNames));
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
