export interface Limits {
  /** Bytes in a flow file, also after its aliases are expanded. */
  readonly maxFlowBytes: number;
  /** Steps in one flow. */
  readonly maxSteps: number;
  /** Levels of blocks and sub-flows. */
  readonly maxNesting: number;
  /** Levels of one value. */
  readonly maxValueDepth: number;
  /** Trace entries in one run, compensations aside. */
  readonly maxTraceEntries: number;
}

export function limitMessage(what: string, limit: keyof Limits, limits: Limits): string {
  return `${what}: the limit is ${limits[limit]} (option limits.${limit})`;
}
