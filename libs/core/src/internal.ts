// What the other libraries of this package use. No entry point exports this file.
export type { ListenerErrorHandler } from './contracts.js';
export type * from './definition/definition.js';
export { formatDiagnostic } from './definition/diagnostic.js';
export { nearestName, suggestName } from './definition/nearest.js';
export { readFlow } from './definition/read-flow.js';
export type { Problem } from './definition/shapes.js';
export { childLists, isLeaf, walkSteps, type DefinitionPath } from './definition/walk.js';
export { originOf, type RunOrigin } from './engine/origin.js';
export { notifyListener } from './engine/notify.js';
export { interpreterOf } from './engine/flow-engine.js';
export { EXTENSIONS, requireMethods } from './engine/options.js';
export type { EvaluatedFlow, Extensions, InputCheck } from './engine/options.js';
export { brand, ERROR_CLASSES, FlowError, hasBrand, messageOf } from './errors.js';
export { UnusableOutputException } from './errors.js';
export { nextTurn, systemClock } from './host.js';
export { limitMessage, resolveLimits, wholeNumberOption } from './limits.js';
export { describeValue, isRecord, setKey } from './values/data.js';
export { show, type Mask } from './values/show.js';
