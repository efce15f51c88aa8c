import { Inject, mixin, UseFilters, UseInterceptors } from '@nestjs/common';
import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { ModulesContainer } from '@nestjs/core';
import { concatMap, type Observable } from 'rxjs';
import type { DataRecord, Diagnostic, FlowDefinition } from '../../libs/core/src/index.js';
import { show, suggestName, walkSteps } from '../../libs/core/src/internal.js';
import { FlowExecutor, type FlowInput, type FlowName } from '../../libs/runtime/src/index.js';
import type { IfRegistered } from '../../libs/runtime/src/internal.js';
import { controllersOf, nameOfToken, prototypeOf } from '../container.js';
import { MethodLabels } from '../method-labels.js';
import { problem } from '../problems.js';
import { requireName } from '../steps/decorators.js';
import { FlowExceptionFilter } from './exception.filter.js';

export interface RunFlowResponse {
  readonly runId: string;
  readonly output: unknown;
}

type Answer<Input> = Input | Promise<Input> | Observable<Input>;

type HandlerDecorator<Input> = <
  Handler extends (...args: never[]) => Answer<{} extends Input ? Input | void : Input>,
>(
  target: object,
  key: string | symbol,
  descriptor: TypedPropertyDescriptor<Handler>,
) => void;

const labels = new MethodLabels<string>('RunFlow');

/**
 * Runs a flow with the handler's return value as its input, in the request's DI context, and
 * answers `{ runId, output }`. A failure is answered by `FlowExceptionFilter`.
 */
export function RunFlow<Name extends FlowName>(
  flowName: Name,
): IfRegistered<HandlerDecorator<FlowInput<Name>>, MethodDecorator>;
export function RunFlow(flowName: string): MethodDecorator {
  requireName('RunFlow', flowName);

  class RunFlowInterceptor implements NestInterceptor {
    constructor(@Inject(FlowExecutor) private readonly flows: FlowExecutor) {}

    intercept(
      context: ExecutionContext,
      next: CallHandler<DataRecord | undefined>,
    ): Observable<RunFlowResponse> {
      const request = context.switchToHttp().getRequest<object>();
      return next.handle().pipe(
        concatMap(async (input) => {
          const { runId, output } = await this.flows.execute(flowName, input, { request });
          return { runId, output: show(output) };
        }),
      );
    }
  }
  const interceptor = mixin(RunFlowInterceptor);

  return (target, key, descriptor) => {
    labels.add(target, key, flowName);
    UseInterceptors(interceptor)(target, key, descriptor);
    UseFilters(FlowExceptionFilter)(target, key, descriptor);
  };
}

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
    labels.of(prototypeOf(controller)).flatMap(([key, name]) => {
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
