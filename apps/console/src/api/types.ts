export type * from '../../../../src/http/api.js';
export type { Diagnostic, StepDefinition } from '../../../../libs/core/src/index.js';
export type { RunInfo, RunStatus, RunWait } from '../../../../libs/durable/src/index.js';
