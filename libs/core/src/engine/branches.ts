import { FlowError } from '../errors.js';
import { all, type Task } from './fiber.js';
import { frameWith, HALTED, isFailure } from './frame.js';
import type { Failure, Frame, StepResult } from './frame.js';
import { branchLog } from './log.js';
import type { CancellationScope } from './scope.js';

/** The frame of one branch, item or alternative, with its own log and copy of the context. */
export function branchFrame(frame: Frame, scope: CancellationScope): Frame {
  const log = branchLog(frame.log);
  return frameWith(frame, { scope, context: frame.context.fork(), log, branch: log });
}

/**
 * Runs `count` branches, at most `concurrency` at a time, each with its own copy of the context.
 * The first to fail halts the others. A branch may throw an error of the block's own.
 */
export function* runBranches(
  frame: Frame,
  count: number,
  concurrency: number,
  runBranch: (index: number, frame: Frame) => Task<StepResult>,
): Task<StepResult> {
  const { scope, close } = frame.scope.open();
  const failures: [index: number, failure: Failure | FlowError][] = [];
  let started = 0;
  let succeeded = 0;

  function* runInTurn(): Task<void> {
    while (started < count && !scope.halted) {
      const index = started++;
      try {
        const result = yield* runBranch(index, branchFrame(frame, scope));
        if (result === undefined) succeeded++;
        else if (isFailure(result)) failures.push([index, result]);
      } catch (thrown) {
        if (!(thrown instanceof FlowError)) throw thrown;
        failures.push([index, thrown]);
      }
      if (failures.length > 0) scope.halt();
    }
  }
  yield* all(Array.from({ length: Math.min(count, concurrency) }, runInTurn), frame.run.crash);
  close();

  // The failure that is reported is the first in written order, not the first in time.
  const ordered = failures.sort(([one], [other]) => one - other).map(([, failure]) => failure);
  const [first] = ordered;
  if (first === undefined) return succeeded === count ? undefined : HALTED;
  if (first instanceof FlowError) throw first;
  return { ...first, effects: ordered.flatMap((each) => ('effects' in each ? each.effects : [])) };
}
