// What the other libraries of this package use. No entry point exports this file.
export { createEngine } from './create-engine.js';
export type { ModuleCatalog } from './modules/module-resolver.js';
export { diagnose, fileOf, sourceOf } from './parser/source-map.js';
export { InMemoryFlowResolver } from './sources/in-memory-resolver.js';
export { readFlowSources, type LoadOptions } from './sources/load-flows.js';
export { isThenable } from './thenable.js';
export { unknownFlow } from './flow-executor.js';
export { checkContract, withContract } from './modules/operation-contract.js';
export type { OperationContract } from './modules/operation-contract.js';
export type { FlowArguments, IfRegistered } from './flow-registry.js';
export { loadPeer } from './load-peer.js';
export { mappingsOf } from './mappings.js';
export { maskCredentials } from './parser/credentials.js';
export { Scrubber } from './secrets/scrubber.js';
export { moduleOf } from './modules/operations.js';
