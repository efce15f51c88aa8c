import type { FlowError } from '../errors.js';
import type { Rank } from './rank.js';

/**
 * A link in a scope's circular list of watchers. Every call is one, and a `Set` would cost several
 * times as much. While it watches nothing, its links are `undefined`.
 */
export interface Watcher {
  previous: Watcher | undefined;
  next: Watcher | undefined;
  onScopeChange(): void;
}

export function createWatcher(onScopeChange: () => void): Watcher {
  return { previous: undefined, next: undefined, onScopeChange };
}

export function unwatch(watcher: Watcher): void {
  const { previous, next } = watcher;
  if (!previous || !next) return;
  previous.next = next;
  next.previous = previous;
  watcher.previous = watcher.next = undefined;
}

const NOTHING = () => undefined;
const OUTSIDE_ANY_RACE: Rank = [];

/** Tells work that its part of the run has to end. */
export interface StopSignal {
  /** No further step or attempt starts, and waits end. Calls under way are left to settle. */
  readonly halted: boolean;
  /** Set when calls under way are to be aborted as well. */
  readonly abortedBy: FlowError | undefined;
  readonly rank: Rank;
  /** Watchers are told of each change, in the order in which they began to watch. */
  watch(watcher: Watcher): void;
}

/** A part of a run that can be stopped. What happens to a scope happens to those inside it. */
export class CancellationScope implements StopSignal {
  halted = false;
  abortedBy: FlowError | undefined = undefined;
  private readonly head = createWatcher(NOTHING);

  constructor(readonly rank = OUTSIDE_ANY_RACE) {
    this.head.previous = this.head.next = this.head;
  }

  halt(): void {
    if (this.halted) return;
    this.halted = true;
    this.notify();
  }

  abort(reason: FlowError): void {
    if (this.abortedBy) return;
    this.abortedBy = reason;
    this.halted = true;
    this.notify();
  }

  watch(watcher: Watcher): void {
    const { head } = this;
    watcher.previous = head.previous;
    watcher.next = head;
    head.previous = head.previous!.next = watcher;
  }

  /** A scope that can also end on its own. `close` detaches it. */
  open(rank = this.rank): { scope: CancellationScope; close: () => void } {
    const scope = new CancellationScope(rank);
    const follower = createWatcher(() => {
      if (this.abortedBy) scope.abort(this.abortedBy);
      else if (this.halted) scope.halt();
    });
    follower.onScopeChange();
    this.watch(follower);
    return { scope, close: () => unwatch(follower) };
  }

  private notify(): void {
    const watchers: Watcher[] = [];
    for (let each = this.head.next!; each !== this.head; each = each.next!) watchers.push(each);
    for (const watcher of watchers) if (watcher.next) watcher.onScopeChange();
  }
}
