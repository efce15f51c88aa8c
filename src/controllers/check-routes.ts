import type { ModulesContainer } from '@nestjs/core';
import type { Diagnostic, FlowDefinition } from '../../libs/core/src/index.js';
import { walkSteps } from '../../libs/core/src/internal.js';
import { suggestName } from '../../libs/platform/src/internal.js';
import { controllersOf, nameOfToken, prototypeOf } from '../container.js';
import { problem } from '../problems.js';
import { runFlowLabels } from './run-flow.js';

/** The first `waitFor` in a flow or its sub-flows, in words. */
function findWait(
  name: string,
  flows: ReadonlyMap<string, FlowDefinition>,
  seen = new Set<string>(),
): string | undefined {
  if (seen.has(name)) return undefined;
  seen.add(name);
  for (const { step } of walkSteps(flows.get(name)?.steps ?? [])) {
    if ('waitFor' in step) return `step ${JSON.stringify(step.name)} of ${JSON.stringify(name)}`;
    const inner = 'flow' in step && findWait(step.flow, flows, seen);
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
    runFlowLabels.of(prototypeOf(controller)).flatMap(([key, name]) => {
      const route = `@RunFlow on ${nameOfToken(controller.token)}.${String(key)}()`;
      if (flowNames && !flowNames.includes(name)) {
        const message = `${route} names the unknown flow ${JSON.stringify(name)}`;
        return problem('unknown-flow', message, suggestName(name, flowNames));
      }
      const wait = findWait(name, flows);
      if (!wait) return [];
      return problem(
        'needs-durable-run',
        `${route} cannot run ${JSON.stringify(name)}, because ${wait} waits for a signal`,
        'Start it with FlowRuns.start(), from bareflow/durable.',
      );
    }),
  );
}
