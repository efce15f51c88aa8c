/** The `DurableHost`, for the modules beneath src/. It is global, and no entry point exports it. */
export const DURABLE_HOST = Symbol('bareflow durable host');
