import { BusinessException, Operation, StepModule } from 'bareflow';
import type { MetricScore, RoundResult } from 'bareflow/contest';
import { costOf, itemsOf, roomOf, SIZES, volumeOf, type Box, type PackingTask } from './boxes.js';
import { fullestBox, largestFirst, nextFit, pack, repack, type Strategy } from './strategies.js';

interface Turn {
  readonly task: PackingTask;
  readonly history: readonly Pick<RoundResult, 'submission' | 'metrics'>[];
}

interface Entry {
  readonly task: PackingTask;
  readonly submission: readonly Box[];
}

/** The share of a box below which the feedback calls it loose. */
const MIN_FILL = 0.95;

/** After the first round, a team repacks the boxes that its last feedback named. */
function play(strategy: Strategy, { task, history }: Turn) {
  const last = history.at(-1);
  if (!last) return { boxes: pack(strategy, itemsOf(task)) };
  const feedback = last.metrics.find(({ name }) => name === 'waste')?.feedback ?? '';
  const named = Array.from(feedback.matchAll(/Box (\d+)/g), ([, number]) => Number(number));
  return { boxes: repack(strategy, last.submission as Box[], named) };
}

/** Leaving items out, or overfilling a box, would otherwise be the way to win. */
function packedVolume({ task, submission }: Entry): number {
  const packed = submission.flatMap(({ items }) => items);
  const complete = packed.toSorted().join() === itemsOf(task).sort().join();
  if (complete && submission.every((box) => volumeOf(box.items) <= roomOf([box])))
    return volumeOf(packed);
  throw new BusinessException('The boxes do not hold the order.', { code: 'BAD_PACKING' });
}

/** The teams and the metrics of contests/packing.yaml. */
@StepModule('packing')
export class PackingSteps {
  @Operation()
  nextFit(turn: Turn) {
    return play(nextFit, turn);
  }

  @Operation()
  largestFirst(turn: Turn) {
    return play(largestFirst, turn);
  }

  @Operation()
  fullestBox(turn: Turn) {
    return play(fullestBox, turn);
  }

  /** 100 is the price of the order's bare volume at the best rate. */
  @Operation()
  scoreCost(entry: Entry): MetricScore {
    const minCents = (packedVolume(entry) * SIZES.large.cents) / SIZES.large.millilitres;
    const cents = costOf(entry.submission);
    const feedback = `The boxes cost ${cents} cents. None can cost less than ${Math.ceil(minCents)}.`;
    return { score: 100 * (minCents / cents), feedback };
  }

  /** 100 is no empty space. */
  @Operation()
  scoreWaste(entry: Entry): MetricScore {
    const score = 100 * (packedVolume(entry) / roomOf(entry.submission));
    const loose = entry.submission.flatMap((box, index) => {
      const fill = volumeOf(box.items) / roomOf([box]);
      return fill < MIN_FILL ? `Box ${index + 1} is ${Math.round(100 * (1 - fill))}% empty.` : [];
    });
    return { score, feedback: loose.join(' ') };
  }
}
