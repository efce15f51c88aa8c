// What the other libraries of this package use. No entry point exports this file.
export type { BatchQuery } from './database/batcher.js';
export type { Row } from './database/connection.js';
export type { Database } from './database/database.js';
export type { Dialect, Fields } from './database/dialect.js';
export { driverMissing } from './database/errors.js';
export { escapeText } from './database/text.js';
export type { SqlFlowStore } from './flow-store.js';
