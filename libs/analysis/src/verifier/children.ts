import { findRunKeysInSubFlows } from '../../../core/src/internal.js';
import { checkFlowInput } from './calls.js';
import type { FlowCheck } from './flow-check.js';

/** Reports a `flow:` step whose flow can only be a run of its own. */
export function checkRunKeysInSubFlows(check: FlowCheck): void {
  for (const { node, message } of findRunKeysInSubFlows(check.flow)) {
    check.report({ severity: 'error', code: 'misplaced-key', message, at: [...node.at, 'flow'] });
  }
}

/**
 * Checks the input of each child and next generation. These may lead back to their own flow, so call
 * it once the needs of all flows are known.
 */
export function checkRunInputs(check: FlowCheck): void {
  for (const node of check.flow.nodes) {
    if (node.kind === 'continueAs') checkFlowInput(check, node.input, check.flow);
    if (node.kind === 'run') checkFlowInput(check, node.input, check.flowNamed(node.flowName));
  }
}
