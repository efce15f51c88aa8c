import { Inject, mixin, UseFilters, UseInterceptors } from '@nestjs/common';
import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import { concatMap, type Observable } from 'rxjs';
import type { DataRecord } from '../../libs/core/src/index.js';
import { serialize } from '../../libs/core/src/internal.js';
import { FlowExecutor, type FlowInput, type FlowName } from '../../libs/runtime/src/index.js';
import type { IfRegistered } from '../../libs/runtime/src/internal.js';
import { MethodMetadata } from '../method-metadata.js';
import { requireName } from '../steps/decorators.js';
import { FlowExceptionFilter } from './exception.filter.js';
import { messageOf } from './messages.js';

interface RunFlowResponse {
  readonly runId: string;
  readonly output: unknown;
}

type HandlerResult<Input> = Input | Promise<Input> | Observable<Input>;

type HandlerDecorator<Input> = <
  Handler extends (...args: never[]) => HandlerResult<{} extends Input ? Input | void : Input>,
>(
  target: object,
  key: string | symbol,
  descriptor: TypedPropertyDescriptor<Handler>,
) => void;

export const runFlowMetadata = new MethodMetadata<string>('RunFlow');

export const flowHandlersOf = (prototype: object | undefined): unknown[] =>
  runFlowMetadata.of(prototype).map(([key]) => Reflect.get(prototype!, key) as unknown);

/** What Nest injects as `REQUEST` on the handler's transport. */
function requestOf(context: ExecutionContext): object | undefined {
  switch (context.getType<string>()) {
    case 'rpc':
      return messageOf(context);
    case 'graphql':
      // The GraphQL context. Counted from the end, because a reference resolver gets no `args`.
      return context.getArgs<object[]>().at(-2);
    default:
      return context.switchToHttp().getRequest<object>();
  }
}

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
      const request = requestOf(context);
      return next.handle().pipe(
        concatMap(async (input) => {
          const { runId, output } = await this.flows.execute(flowName, input, { request });
          return { runId, output: serialize(output) };
        }),
      );
    }
  }
  const interceptor = mixin(RunFlowInterceptor);

  return (target, key, descriptor) => {
    runFlowMetadata.add(target, key, flowName);
    UseInterceptors(interceptor)(target, key, descriptor);
    UseFilters(FlowExceptionFilter)(target, key, descriptor);
  };
}
