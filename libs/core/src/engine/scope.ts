import type { FlowError } from '../errors.js';

/** A link in a scope's list of watchers. Every call has one, and a `Set` is too slow for that. */
export abstract class Watcher {
  previous: Watcher = this;
  next: Watcher = this;

  abstract onScopeChange(): void;

  unwatch(): void {
    this.previous.next = this.next;
    this.next.previous = this.previous;
    this.previous = this.next = this;
  }
}

export class CallbackWatcher extends Watcher {
  constructor(readonly onScopeChange: () => void) {
    super();
  }
}

const NOTHING = () => undefined;

/** Tells a part of a run that it has to end. What happens to a scope happens to those inside it. */
export class CancellationScope {
  /** No further step or attempt starts, and waits end. Calls under way are left to settle. */
  halted = false;
  /** Set when calls under way are to be aborted as well. */
  abortedBy: FlowError | undefined;
  private readonly ring: Watcher = new CallbackWatcher(NOTHING);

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
    const { ring } = this;
    watcher.previous = ring.previous;
    watcher.next = ring;
    ring.previous = ring.previous.next = watcher;
  }

  /** A scope that can also end on its own. `close` detaches it. */
  open(): { scope: CancellationScope; close: () => void } {
    const scope = new CancellationScope();
    const follower = new CallbackWatcher(() => {
      if (this.abortedBy) scope.abort(this.abortedBy);
      else if (this.halted) scope.halt();
    });
    follower.onScopeChange();
    this.watch(follower);
    return { scope, close: () => follower.unwatch() };
  }

  private notify(): void {
    const watchers: Watcher[] = [];
    for (let each = this.ring.next; each !== this.ring; each = each.next) watchers.push(each);
    for (const watcher of watchers) if (watcher.next !== watcher) watcher.onScopeChange();
  }
}
