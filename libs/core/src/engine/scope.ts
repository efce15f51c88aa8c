import type { FlowError } from '../errors.js';

/** Tells a part of a run that it has to end. What happens to a scope happens to those inside it. */
export class Scope {
  /** No further step or attempt starts, and waits end. Calls under way are left to settle. */
  halted = false;
  /** Set when calls under way are to be aborted as well. */
  abortedBy: FlowError | undefined;
  private readonly watchers = new Set<() => void>();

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

  watch(watcher: () => void): void {
    this.watchers.add(watcher);
  }

  unwatch(watcher: () => void): void {
    this.watchers.delete(watcher);
  }

  /** A scope that can also end on its own. `close` detaches it. */
  open(): { scope: Scope; close: () => void } {
    const scope = new Scope();
    const follow = () => {
      if (this.abortedBy) scope.abort(this.abortedBy);
      else if (this.halted) scope.halt();
    };
    follow();
    this.watch(follow);
    return { scope, close: () => this.unwatch(follow) };
  }

  private notify(): void {
    for (const watcher of this.watchers) watcher();
  }
}
