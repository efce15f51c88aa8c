/**
 * The `ContestHost`. The token has a file of its own so that the HTTP API can inject the host
 * without loading the contests' code into an app that has none.
 */
export const CONTEST_HOST = Symbol.for('bareflow.contests');
