import type { Visit } from './visit.js';

export interface Alternative {
  readonly path: string;
  /** Up to where it has won or lost, which is before its `finally`. */
  readonly visit: Visit;
  readonly reachedThen: boolean;
}

/** An alternative that one of these has stopped was still competing, so none had won. */
const FROM_OUTSIDE: unknown[] = ['CANCELLED', 'FLOW_TIMEOUT', 'INTERRUPTED', 'TRACE_LIMIT'];

/**
 * No record says who won a race, so this tells it from the attempts. It gives several when calls
 * returned in the same millisecond and nothing else shows which was first, and none if none has won.
 */
export function findWinners<Each extends Alternative>(
  alternatives: readonly Each[],
  isNamedWinner: (path: string) => boolean,
  isOrdered: boolean,
): Each[] {
  const known = alternatives.find(({ path, reachedThen }) => reachedThen || isNamedWinner(path));
  if (known) return [known];
  const wasStopped = ({ visit }: Each) =>
    visit.result === 'stopped' && FROM_OUTSIDE.includes(visit.error?.code);
  if (alternatives.some(wasStopped)) return [];

  const endOf = ({ visit }: Each) => visit.last!.outcome.endTime;
  const succeeded = ({ visit }: Each) => visit.result === 'succeeded';
  const ended = alternatives
    .filter((each) => each.visit.last && (succeeded(each) || each.visit.result === 'failed'))
    // In process, a call that fails after it has lost is interrupted. So one that failed was first.
    .sort((one, other) =>
      isOrdered
        ? one.visit.last!.seq - other.visit.last!.seq
        : endOf(one) - endOf(other) || Number(succeeded(one)) - Number(succeeded(other)),
    );
  const [first] = ended;
  if (!first || !succeeded(first)) return ended.slice(0, 1);
  // An archive cannot break such a tie, and a durable run is to be shown the same.
  return ended.filter((each) => succeeded(each) && endOf(each) === endOf(first));
}
