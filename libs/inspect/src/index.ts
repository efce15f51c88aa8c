export { RunInspector } from './inspector.js';
export { SecretLiterals } from './literals.js';
export type { RunView } from './run-view.js';
export type * from './shapes.js';
