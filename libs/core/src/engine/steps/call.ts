import type { CallNode } from '../../language/steps/call.js';
import { registerUndo } from '../compensation.js';
import { evaluateInput } from '../evaluation.js';
import { callWork, type LeafKind } from '../leaf.js';

export const call: LeafKind<CallNode> = {
  requestKind: 'call',
  evaluateInput: ({ frame, path, rules }) => evaluateInput(frame, path, rules.input),
  work: (leaf, input) => callWork(leaf, input),
  undoable({ frame, rules: { compensate, commit } }) {
    // Whether anything is undone depends on the answer, just as for a call with `compensate`.
    if (commit) return 'whenReturned';
    if (!compensate) return frame.commits ? 'whenReturned' : 'never';
    return compensate.whenUnknown ? 'whenUnknown' : 'whenReturned';
  },
  onEnd(leaf) {
    if (leaf.rules.compensate) registerUndo(leaf, leaf.rules.compensate);
  },
};
