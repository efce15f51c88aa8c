import type { ServerResponse } from 'node:http';
import { Inject, Injectable } from '@nestjs/common';
import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import { defer, finalize, type Observable } from 'rxjs';
import type { FlowEvent } from '../../libs/core/src/index.js';
import { FlowEvents } from '../stream/flow-events.js';

const HEADER = 'Server-Timing';
/** Proxies commonly allow 4 KB for all of a response's headers. */
const MAX_HEADER_LENGTH = 2048;
const MAX_NAME_LENGTH = 64;
const TRUNCATED = 'truncated';

/** Express's response, or Fastify's reply. */
interface Reply extends Pick<ServerResponse, 'getHeader'> {
  readonly raw?: ServerResponse;
  readonly headersSent?: boolean;
  header(name: string, value: string): unknown;
}

function metricOf({ stepName, timestamp, startTime }: FlowEvent<'StepEnd'>): string {
  const name = stepName.slice(0, MAX_NAME_LENGTH).replaceAll(/[^\w.-]/g, '_');
  return `${name};dur=${Math.max(0, Math.round((timestamp - startTime) * 1000) / 1000)}`;
}

/** The responses that an instance of the interceptor is timing already. */
const timed = new WeakSet<object>();

/** Adds each step's time to `Server-Timing`, for the runs that were given this request. */
@Injectable()
export class FlowTimingInterceptor implements NestInterceptor {
  readonly #events: FlowEvents;

  constructor(@Inject(FlowEvents) events: FlowEvents) {
    if (!events) {
      throw new TypeError(
        'FlowTimingInterceptor needs FlowEvents: bind it as a class, or pass app.get(FlowEvents)',
      );
    }
    this.#events = events;
  }

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    if (context.getType() !== 'http') return next.handle();
    const http = context.switchToHttp();
    const reply = http.getResponse<Reply>();
    // Bound both globally and on a route, it still counts each step once.
    if (timed.has(reply)) return next.handle();
    timed.add(reply);

    return defer(() => {
      // Written as each step ends, so that a failure, or a handler that sends by itself, has it too.
      const subscription = this.#events.forRequest(http.getRequest<object>()).subscribe((event) => {
        if (event.type === 'StepEnd' && !append(reply, metricOf(event))) subscription.unsubscribe();
      });
      return next.handle().pipe(finalize(() => subscription.unsubscribe()));
    });
  }
}

/** False once the header can take no more. */
function append(reply: Reply, metric: string): boolean {
  if ((reply.raw ?? reply).headersSent) return false;
  const before = [reply.getHeader(HEADER) ?? []].flat();
  const fits = [...before, metric, TRUNCATED].join(', ').length <= MAX_HEADER_LENGTH;
  reply.header(HEADER, [...before, fits ? metric : TRUNCATED].join(', '));
  return fits;
}
