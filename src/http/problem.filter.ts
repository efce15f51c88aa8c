import { Catch, Logger, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import { serializeThrown } from '../serialize-error.js';
import { sendJson, type HttpResponse } from './exchange.js';
import { toProblem } from './problem.js';

const logger = new Logger('BareFlow');

export function logFailure(error: unknown): void {
  const { message, code } = serializeThrown(error);
  logger.error(`A request to the HTTP API failed: ${JSON.stringify({ code, message })}`);
}

/** Bound to the controllers, so it comes before the app's global filters. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    const problem = toProblem(error);
    if (problem.status >= 500) logFailure(error);
    sendJson(host.switchToHttp().getResponse<HttpResponse>(), problem.status, problem, {
      'content-type': 'application/problem+json; charset=utf-8',
    });
  }
}
