export type * from '../../../../src/http/api.js';
export type { Diagnostic } from '../../../../libs/core/src/index.js';
export type { StepNode } from '../../../../libs/core/src/internal.js';
export type { RunInfo, RunStatus, RunWait } from '../../../../libs/durable/src/index.js';
