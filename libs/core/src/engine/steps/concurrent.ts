import type { ParallelStep } from '../../language/steps/parallel.js';
import type { ForEachStep } from '../../language/steps/for-each.js';
import { FlowError } from '../../errors.js';

import { setKey, type DataRecord } from '../../values/data.js';
import { seal } from '../../values/ownership.js';
import { recordClass } from '../../values/record-class.js';
import type { ExecutionContext } from '../context.js';
import { adopt, evaluateInput, evaluateValue, wrongValue } from '../evaluation.js';
import { frameWith, branchLog, HALTED } from '../frame.js';
import type { StepResult, Failure, Frame } from '../frame.js';
import { all, type Task } from '../task.js';
import { runSteps } from './sequence.js';

/**
 * Runs `count` branches, at most `concurrency` at a time, each with its own copy of the context.
 * The first to fail halts the others. A branch may throw the block's own error.
 */
function* runBranches(
  frame: Frame,
  count: number,
  concurrency: number,
  runBranch: (index: number, frame: Frame) => Task<StepResult>,
): Task<StepResult> {
  const { scope, close } = frame.scope.open();
  const failures: [index: number, failure: Failure | FlowError][] = [];
  let admitted = 0;
  let finished = 0;

  function* lane(): Task<void> {
    while (admitted < count && !scope.halted) {
      const index = admitted++;
      const branch = frameWith(frame, {
        scope,
        context: frame.context.fork(),
        log: branchLog(frame.log),
      });
      try {
        const ending = yield* runBranch(index, branch);
        if (ending === undefined) finished++;
        else if (ending !== HALTED) failures.push([index, ending]);
      } catch (thrown) {
        if (!(thrown instanceof FlowError)) throw thrown;
        failures.push([index, thrown]);
      }
      if (failures.length > 0) scope.halt();
    }
  }
  yield* all(Array.from({ length: Math.min(count, concurrency) }, lane), frame.run.crash);
  close();

  const ordered = failures.sort(([one], [other]) => one - other).map(([, failure]) => failure);
  const [first] = ordered;
  if (first === undefined) return finished === count ? undefined : HALTED;
  if (first instanceof FlowError) throw first;
  return { ...first, effects: ordered.flatMap((each) => ('effects' in each ? each.effects : [])) };
}

export function* runParallel({ parallel }: ParallelStep, frame: Frame): Task<StepResult> {
  const contexts: ExecutionContext[] = [];
  const ending = yield* runBranches(frame, parallel.length, Infinity, (index, branch) => {
    contexts[index] = branch.context;
    return runSteps([parallel[index]!], branch);
  });
  if (!ending) for (const context of contexts) frame.context.merge(context.writes());
  return ending;
}

const Names = recordClass(['item']);

export function* runForEach(
  { forEach }: ForEachStep,
  frame: Frame,
  path: string,
): Task<StepResult> {
  const { as = 'item', indexAs, concurrency = 1, steps, collect } = forEach;
  const items = evaluateValue(frame, { path }, 'forEach.items', forEach.items);
  if (!Array.isArray(items)) {
    throw wrongValue(frame, { path }, 'forEach.items', forEach.items, items, 'a list');
  }

  const collected = Array.from<DataRecord>({ length: items.length });
  const ending = yield* runBranches(frame, items.length, concurrency, function* (index, branch) {
    const names = new Names();
    setKey(names, as, items[index]);
    if (indexAs !== undefined) setKey(names, indexAs, index);
    frame.run.mask?.collectSecrets(names);
    branch.context.merge(seal(names));
    const site = { path: `${path}[${index}]` };
    const itemEnding = yield* runSteps(steps, frameWith(branch, { prefix: `${site.path}/` }));
    if (!itemEnding && collect) {
      collected[index] = evaluateInput(branch, site, 'forEach.collect', collect);
    }
    return itemEnding;
  });

  if (ending || !collect) return ending;
  const listOf = (key: string) => collected.map((values) => values[key] ?? null);
  const lists = Object.fromEntries(Object.keys(collect).map((key) => [key, listOf(key)]));
  frame.context.merge(adopt(frame, { path }, 'forEach.collect', lists));
  return undefined;
}
