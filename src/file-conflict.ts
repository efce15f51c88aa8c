import { Logger } from '@nestjs/common';
import { isFileConflict } from '../libs/durable/src/internal.js';

/**
 * Logs that a store has refused its SQLite file, and throws any other error. The boot goes on, as it
 * does when the app's driver opens the file after the store: the rest of the app is sound, and the
 * store's own calls fail.
 */
export function logFileConflict(error: unknown): void {
  if (!isFileConflict(error)) throw error;
  new Logger('BareFlow').error(`Every call to the store will fail. ${error.message}`);
}
