// What the other libraries of this package use. No entry point exports this file.
export { checkReferences, type KnownNames } from './verifier/references.js';
export { createEngine } from './create-engine.js';
export type { ModuleCatalog } from './modules/module-resolver.js';
export { diagnose, sourceOf } from './parser/source-map.js';
export { InMemoryFlowResolver } from './sources/in-memory-resolver.js';
export { readFlowSources, type LoadOptions } from './sources/load-flows.js';
export { isThenable } from './thenable.js';
export { unknownFlow } from './flow-executor.js';
export { checkContract, withContract } from './modules/operation-contract.js';
export { jsonSchemaOf } from './verifier/shape.js';
export { verifyDefinitions, type VerifierEnvironment } from './verifier/verify-definitions.js';
export { byPlace } from './verifier/verify-definitions.js';
export type { OperationContract } from './modules/operation-contract.js';
export { toMermaid } from './graph/mermaid.js';
export { DECLARATIONS_HEADER, toDeclarations } from './types/declarations.js';
export type { FlowArguments, IfRegistered } from './types/registry.js';
export { loadPeer } from './load-peer.js';
