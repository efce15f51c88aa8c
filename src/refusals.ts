import { HttpStatus } from '@nestjs/common';

/** By code, the status of each error with which a request is turned down before anything runs. */
export const REFUSALS = new Map<string | undefined, number>([
  ['INVALID_INPUT', HttpStatus.BAD_REQUEST],
  ['RUN_NOT_FOUND', HttpStatus.NOT_FOUND],
  ['RUN_CONFLICT', HttpStatus.CONFLICT],
  ['RUN_ENDED', HttpStatus.CONFLICT],
  ['NOT_RETRYABLE', HttpStatus.CONFLICT],
]);
