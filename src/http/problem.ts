import { STATUS_CODES } from 'node:http';
import { HttpException } from '@nestjs/common';
import { FlowError, isRecord } from '../../libs/core/src/internal.js';
import { CLIENT_ERROR_STATUS } from '../client-errors.js';
import { serializeError } from '../serialize-error.js';
import type { Problem } from './api.js';

/** An error that is answered as a problem document. Its message is written for the client. */
export class ProblemException extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly problems?: Problem['problems'],
  ) {
    super(message);
  }
}

export const invalidRequest = (path: string, message: string): ProblemException =>
  new ProblemException(400, 'INVALID_INPUT', message, [{ path, message }]);

/** What a client is told for these codes. The errors' own messages may name hosts, files and keys. */
const UNAVAILABLE = new Map<string | undefined, string>([
  ['STORE_UNAVAILABLE', 'The store cannot be reached. A write may or may not have happened'],
  ['SHUT_DOWN', 'The application is shutting down'],
  ['RUN_UNREADABLE', "This process cannot read the run. The application's log says why"],
]);

function problem(status: number, more: Partial<Problem> = {}): Problem {
  return { type: 'about:blank', title: STATUS_CODES[status] ?? 'Error', status, ...more };
}

function fromFlowError(error: FlowError): Problem {
  const { code } = error;
  const status = CLIENT_ERROR_STATUS.get(code);
  if (status === undefined) {
    return UNAVAILABLE.has(code)
      ? problem(503, { code, detail: UNAVAILABLE.get(code) })
      : problem(500);
  }
  const { message, details } = serializeError(error);
  const problems = isRecord(details) ? (details.problems as Problem['problems']) : undefined;
  return problem(status, { code, detail: message, problems });
}

export function toProblem(error: unknown): Problem {
  if (error instanceof ProblemException) {
    return problem(error.status, {
      code: error.code,
      detail: error.message,
      problems: error.problems,
    });
  }
  if (error instanceof FlowError) return fromFlowError(error);
  if (!(error instanceof Error)) return problem(500);
  // A guard may also throw an error of the package http-errors, which has a `statusCode`.
  const { statusCode, expose } = error as { statusCode?: number; expose?: boolean };
  const status =
    error instanceof HttpException ? error.getStatus() : expose ? statusCode : undefined;
  if (status === undefined || status < 300 || status > 599) return problem(500);
  return problem(status, status < 500 ? { detail: error.message } : {});
}
