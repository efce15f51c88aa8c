import type { AttemptRequest, Work } from '../../journal/requests.js';
import type { CallNode, CompiledCompensation } from '../../language/steps/call.js';
import type { DataRecord } from '../../values/data.js';
import { runAttempts } from '../attempt-loop.js';
import { registerUndo } from '../compensation.js';
import { evaluateInput } from '../evaluation.js';
import type { Task } from '../fiber.js';
import type { Frame, StepResult } from '../frame.js';
import { callWork, Leaf } from '../leaf.js';

class CallLeaf extends Leaf<CallNode> {
  evaluateInput(): DataRecord {
    return evaluateInput(this.frame, this.path, this.rules.input);
  }

  work(input: DataRecord): Work {
    return callWork(this, input);
  }

  override undoable(): AttemptRequest['undoable'] {
    const { compensate } = this.rules;
    if (!compensate) return 'never';
    return compensate.whenUnknown ? 'whenUnknown' : 'whenReturned';
  }
}

export function runCall(node: CallNode, frame: Frame, path: string): Task<StepResult> {
  const leaf = new CallLeaf('call', frame, node.name, path, node);
  return node.compensate ? runUndoable(leaf, node.compensate) : runAttempts(leaf);
}

function* runUndoable(leaf: Leaf, compensation: CompiledCompensation): Task<StepResult> {
  const result = yield* runAttempts(leaf);
  registerUndo(leaf, compensation);
  return result;
}
