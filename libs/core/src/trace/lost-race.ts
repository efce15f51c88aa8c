import { readField } from '../values/error-fields.js';

const MAX_CAUSES = 5;

/**
 * Whether an error, also a serialized one, only says that another alternative of a race has won. An
 * operation that heeds its signal may throw an error of its own, with the signal's reason as cause.
 */
export function hasLostRace(error: unknown, causesLeft = MAX_CAUSES): boolean {
  if (typeof error !== 'object' || error === null) return false;
  if (readField(error, 'code') === 'RACE_LOST' && readField(error, 'kind') === 'stepExecution')
    return true;
  return causesLeft > 0 && hasLostRace(readField(error, 'cause'), causesLeft - 1);
}
