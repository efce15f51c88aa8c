import { compareRanks, type Rank } from '../engine/rank.js';
import type { Settings } from '../engine/settings.js';

interface Timer {
  readonly rank: Rank;
  readonly wake: () => void;
}

/** The timers that are due at one instant. */
interface Tie {
  readonly timers: Set<Timer>;
  readonly cancel: () => void;
}

/** Timers for a run in process that has a race: of those due together, the first written goes first. */
export class RankedTimers {
  private readonly ties = new Map<number, Tie>();

  constructor(private readonly settings: Settings) {}

  /** Gives a function that cancels the timer. */
  start(until: number, rank: Rank, wake: () => void): () => void {
    const tie = this.ties.get(until) ?? this.startTie(until);
    const timer = { rank, wake };
    tie.timers.add(timer);
    return () => {
      tie.timers.delete(timer);
      if (tie.timers.size > 0 || this.ties.get(until) !== tie) return;
      this.ties.delete(until);
      tie.cancel();
    };
  }

  private startTie(until: number): Tie {
    const { platform, clock } = this.settings;
    const timers = new Set<Timer>();
    const cancel = platform.startTimer(clock, until - clock.now(), () => {
      this.ties.delete(until);
      this.wakeInOrder(timers);
    });
    const tie = { timers, cancel };
    this.ties.set(until, tie);
    return tie;
  }

  /** A turn of the event loop lies between two ranks, in which a winner cancels the others. */
  private wakeInOrder(timers: Set<Timer>): void {
    const inOrder = [...timers].sort((one, other) => compareRanks(one.rank, other.rank));
    for (const timer of inOrder) {
      if (compareRanks(timer.rank, inOrder[0]!.rank) > 0) break;
      timers.delete(timer);
      timer.wake();
    }
    if (timers.size > 0)
      void this.settings.platform.nextTurn().then(() => this.wakeInOrder(timers));
  }
}
