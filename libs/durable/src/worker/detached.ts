import { AsyncResource } from 'node:async_hooks';

/** Made when this module loads, so it carries no request's `AsyncLocalStorage` values. */
const cleanContext = new AsyncResource('bareflow');

/** Runs a worker's task outside the async context of whoever set it off. */
export const detached = <Value>(action: () => Value): Value => cleanContext.runInAsyncScope(action);
