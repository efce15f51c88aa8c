// What the runtime needs to extend the engine, and durable runs need to drive it.
export { admitId, admitRecord, invalidInput, type InputProblem } from './engine/admit.js';
export type { Interpreter } from './engine/interpreter.js';
export { after } from './engine/journal.js';
export type { Awaited, Decision, Effect, Journal, Outcome, Slot } from './engine/journal.js';
export type { Settings } from './engine/options.js';
export type { Plan } from './engine/plan.js';
export { announceEnd, runFlow, toException, type Conclusion } from './engine/run-flow.js';
export { Run } from './engine/run.js';
export { spawn, type Task } from './engine/task.js';
export { isBytes, partsOf, viewBytes } from './values/builtins.js';
export { capture, valueTypeOf, type ValuePolicy } from './values/capture.js';
export { classNameOf, tagOf } from './values/data.js';
export { EMPTY, isReference, Marker } from './values/ownership.js';
export { INSPECT, MASKED, SHOW, type Display } from './values/show.js';
