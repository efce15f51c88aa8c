import type { StepNode } from './kinds.js';
import type { CompiledInvocation } from './steps/call.js';

/**
 * The operations that a step calls: its own, then its compensation's. It goes by the fields that
 * the engine calls them by, not by `kind`, so that a new kind of step cannot be left out.
 */
export function invocationsOf(node: StepNode): CompiledInvocation[] {
  const own = 'operation' in node ? [node] : [];
  return 'compensate' in node && node.compensate ? [...own, node.compensate] : own;
}
