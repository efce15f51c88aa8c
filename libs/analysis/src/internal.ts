// What the other libraries of this package use. No entry point exports this file.
export { toMermaid } from './graph/mermaid.js';
export { DECLARATIONS_HEADER, toDeclarations } from './types/declarations.js';
export { checkLiterals } from './verifier/safety.js';
export { byPlace, verifyDefinitions } from './verifier/verify-definitions.js';
export type { VerifierEnvironment } from './verifier/verify-definitions.js';
export { shapeOfContract, shapeOfJsonSchema, type Shape } from './verifier/shape.js';
