// What the other libraries of this package use. No entry point exports this file.
export { DurableHost, type DurableEnvironment } from './host.js';
export { resolveDurableSettings } from './options.js';
export { hasEnded, RUN_STATUSES } from './contracts/run-store.js';
