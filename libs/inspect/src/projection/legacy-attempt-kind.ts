import type { AttemptKind, Outcome, StepNode } from '../../../core/src/internal.js';

/** For an archive of version 0.1.0: the kind of record that a durable run writes for this outcome. */
export function attemptKindOf(node: StepNode, outcome: Outcome): AttemptKind {
  if (outcome.compensation) return 'undo';
  if (!node.isLeaf || outcome.skipped || failedInCondition(node, outcome)) return 'note';
  return node.kind === 'call' ? 'call' : 'wait';
}

/**
 * An error that came before there was an input is from `when`, `unless` or the input itself. A
 * trace entry does not say which, but the engine's message for a wrong condition names its key.
 */
function failedInCondition(node: StepNode, { error, evaluatedInput, path }: Outcome): boolean {
  if (!error || evaluatedInput !== null) return false;
  return [node.when, node.unless].some(
    (condition) =>
      condition?.type === 'flag' &&
      error.message.includes(`Step "${path}": ${condition.site.key} `),
  );
}
