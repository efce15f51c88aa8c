/** One object for each run, which an integration can key its own state by. */
export interface RunOrigin {
  readonly request?: object | undefined;
  /** What integrations stored with a durable run when it was started, such as a trace's id. */
  readonly baggage?: Readonly<Record<string, unknown>> | undefined;
}

export const ORIGIN = Symbol.for('bareflow.origin');

/** The run that a `StepCall` or an event comes from. A copy of one has none. */
export function originOf(callOrEvent: object): RunOrigin | undefined {
  return (callOrEvent as { [ORIGIN]?: RunOrigin })[ORIGIN];
}
