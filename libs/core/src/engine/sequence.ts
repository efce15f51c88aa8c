import type { StepNode } from '../language/kinds.js';
import { toFlowError } from '../run-errors.js';
import { block } from './block.js';
import { evaluateCondition } from './evaluation.js';
import { Fiber, until, type Suspension, type Task } from './fiber.js';
import { HALTED, type Frame, type StepResult } from './frame.js';
import { Leaf } from './leaf.js';
import { noteError, noteSkip } from './notes.js';
import { call } from './steps/call.js';
import { runForEach } from './steps/for-each.js';
import { runGroup } from './steps/group.js';
import { runParallel } from './steps/parallel.js';
import { runRepeat } from './steps/repeat.js';
import { sleep } from './steps/sleep.js';
import { runSubFlow } from './steps/sub-flow.js';
import { runSwitch } from './steps/switch.js';
import { waitFor } from './steps/wait-for.js';

/** Runs steps one after another, until one of them does not let the next start. */
export function* runSteps(steps: readonly StepNode[], frame: Frame): Task<StepResult> {
  for (let index = 0; index < steps.length; index++) {
    const node = steps[index]!;
    const turn = frame.run.journal.yieldIfBusy();
    if (turn) yield until(turn);
    if (frame.scope.halted) return HALTED;

    const path = frame.prefix === '' ? node.segment : frame.prefix + node.segment;
    const instead = checkConditions(node, frame, path);
    const result = yield instead ? new Fiber(instead, frame.run.crash) : stepOf(node, frame, path);
    if (result) return result as StepResult;
  }
  return undefined;
}

/** Gives what to do in place of a step whose `when` or `unless` does not let it run. */
function checkConditions(node: StepNode, frame: Frame, path: string): Task<StepResult> | undefined {
  const { when, unless } = node;
  try {
    const isSkipped =
      (when && !evaluateCondition(frame, path, when)) ||
      (unless && evaluateCondition(frame, path, unless));
    return isSkipped ? noteSkip(node, frame, path) : undefined;
  } catch (thrown) {
    return noteError(node, frame, path, toFlowError(thrown));
  }
}

/** Yielding what this gives runs the step. */
function stepOf(node: StepNode, frame: Frame, path: string): Suspension {
  switch (node.kind) {
    case 'call':
      return new Leaf(call, frame, node.name, path, node);
    case 'sleep':
      return new Leaf(sleep, frame, node.name, path, node);
    case 'waitFor':
      return new Leaf(waitFor, frame, node.name, path, node);
    case 'subFlow':
      return block(node, frame, path, runSubFlow);
    case 'group':
      return block(node, frame, path, runGroup);
    case 'switch':
      return block(node, frame, path, runSwitch);
    case 'repeat':
      return block(node, frame, path, runRepeat);
    case 'parallel':
      return block(node, frame, path, runParallel);
    case 'forEach':
      return block(node, frame, path, runForEach);
  }
}
