import type { StepNode } from '../language/kinds.js';
import { toFlowError } from '../run-errors.js';
import { runBlock } from './block.js';
import { evaluateCondition } from './evaluation.js';
import { until, type Task } from './fiber.js';
import { HALTED, type Frame, type StepResult } from './frame.js';
import { noteError, noteSkip } from './notes.js';
import { runCall } from './steps/call.js';
import { runForEach } from './steps/for-each.js';
import { runGroup } from './steps/group.js';
import { runParallel } from './steps/parallel.js';
import { runRepeat } from './steps/repeat.js';
import { runSleep } from './steps/sleep.js';
import { runSubFlow } from './steps/sub-flow.js';
import { runSwitch } from './steps/switch.js';
import { runWaitFor } from './steps/wait-for.js';

/** Runs steps one after another, until one of them does not let the next start. */
export function* runSteps(steps: readonly StepNode[], frame: Frame): Task<StepResult> {
  for (let index = 0; index < steps.length; index++) {
    const node = steps[index]!;
    const turn = frame.run.journal.yieldIfBusy();
    if (turn) yield until(turn);
    if (frame.scope.halted) return HALTED;

    const path = frame.prefix + node.segment;
    const result = yield* checkConditions(node, frame, path) ?? runStep(node, frame, path);
    if (result) return result;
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

function runStep(node: StepNode, frame: Frame, path: string): Task<StepResult> {
  switch (node.kind) {
    case 'call':
      return runCall(node, frame, path);
    case 'sleep':
      return runSleep(node, frame, path);
    case 'waitFor':
      return runWaitFor(node, frame, path);
    case 'subFlow':
      return runBlock(node, frame, path, runSubFlow);
    case 'group':
      return runBlock(node, frame, path, runGroup);
    case 'switch':
      return runBlock(node, frame, path, runSwitch);
    case 'repeat':
      return runBlock(node, frame, path, runRepeat);
    case 'parallel':
      return runBlock(node, frame, path, runParallel);
    case 'forEach':
      return runBlock(node, frame, path, runForEach);
  }
}
