export { FlowVerifier } from './verifier/flow-verifier.js';
export type { FlowVerifierOptions, Verification } from './verifier/flow-verifier.js';
export type { ProbeResult } from './verifier/probes.js';
