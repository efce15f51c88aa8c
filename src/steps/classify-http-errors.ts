import { HttpException, HttpStatus } from '@nestjs/common';
import { BusinessException, type FlowError } from '../../libs/core/src/index.js';
import { isRecord } from '../../libs/core/src/internal.js';

const WORTH_RETRYING = new Set<number>([HttpStatus.REQUEST_TIMEOUT, HttpStatus.TOO_MANY_REQUESTS]);

/**
 * For the `classifyError` option: Nest's 4xx exceptions, 408 and 429 aside, are business errors.
 * The code is the exception's own if it has one, else the name of its status, such as `NOT_FOUND`.
 */
export function classifyHttpErrors(error: unknown): FlowError | undefined {
  if (!(error instanceof HttpException)) return undefined;
  const status = error.getStatus();
  if (status < 400 || status > 499 || WORTH_RETRYING.has(status)) return undefined;

  const response = error.getResponse();
  const body = isRecord(response) ? response : undefined;
  const code = [body?.code, body?.errorCode, HttpStatus[status], `HTTP_${status}`].find(
    (each) => typeof each === 'string',
  );
  return new BusinessException(error.message, { code, details: body, cause: error });
}
