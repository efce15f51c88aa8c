import type { EffectId, WaitWork } from '../../../core/src/internal.js';
import type { DataRecord } from '../../../core/src/index.js';
import { effectKey, type Signal } from './records.js';

/** A wait that has begun: a `sleep`, a `waitFor`, or the delay before another attempt. */
export interface OpenWait extends WaitWork {
  readonly id: EffectId;
}

interface Waiter extends OpenWait {
  readonly wake: (payload?: DataRecord) => void;
}

const channel = (name: string, key: string | undefined): string => JSON.stringify([name, key]);

/** What one run is waiting for, and the signals that it has not used yet. */
export class Waits {
  /** The number of the signal that each wait was given, by its `effectKey`. */
  readonly taken = new Map<string, number>();
  private readonly waiters = new Set<Waiter>();
  /** The waits for a signal, by its name and key. */
  private readonly channels = new Map<string, Set<Waiter>>();
  /** Latest first, so that the next one is taken off the end. Ended waiters are dropped there. */
  private readonly timers: Waiter[] = [];
  private unused: Signal[] = [];
  private sorted = true;
  /** No unused signal fits an open wait. */
  private matched = true;

  get size(): number {
    return this.waiters.size;
  }

  [Symbol.iterator](): Iterator<OpenWait> {
    return this.waiters.values();
  }

  add(id: EffectId, wait: WaitWork, wake: Waiter['wake']): () => void {
    const waiter = { ...wait, id, wake };
    this.waiters.add(waiter);
    if (waiter.until !== Infinity) {
      this.timers.push(waiter);
      this.sorted = false;
    }
    if (waiter.signal) {
      const name = channel(waiter.signal.name, waiter.signal.key);
      this.channels.set(name, (this.channels.get(name) ?? new Set<Waiter>()).add(waiter));
      this.matched = false;
    }
    return () => this.remove(waiter);
  }

  receive(signals: readonly Signal[]): void {
    this.unused = this.unused.concat(signals);
    this.matched = false;
  }

  /** The wait that ends first if no signal comes. */
  next(): OpenWait | undefined {
    if (!this.sorted) this.timers.sort((one, other) => other.until - one.until);
    this.sorted = true;
    while (this.timers.length > 0 && !this.waiters.has(this.timers.at(-1)!)) this.timers.pop();
    return this.timers.at(-1);
  }

  /**
   * Ends the waits that have a signal, then those whose time has come. A wait for a signal times
   * out only once all signals up to its deadline are known; until then this gives `false`.
   */
  wakeDue(now: number, signalsKnownUntil: number): boolean {
    if (!this.matched) this.unused = this.unused.filter((signal) => !this.handOver(signal));
    this.matched = true;
    for (let next = this.next(); next && next.until <= now; next = this.next()) {
      if (next.signal && next.until > signalsKnownUntil) return false;
      this.remove(next as Waiter);
      (next as Waiter).wake();
    }
    return true;
  }

  /** A waiter with the signal's key comes before one that takes any. */
  private handOver({ name, key, sentAt, seq, payload }: Signal): boolean {
    for (const wanted of new Set([key, undefined])) {
      for (const waiter of this.channels.get(channel(name, wanted)) ?? []) {
        if (sentAt > waiter.until) continue;
        this.remove(waiter);
        this.taken.set(effectKey(waiter.id), seq);
        waiter.wake(payload);
        return true;
      }
    }
    return false;
  }

  private remove(waiter: Waiter): void {
    this.waiters.delete(waiter);
    const { signal } = waiter;
    if (signal) this.channels.get(channel(signal.name, signal.key))?.delete(waiter);
  }
}
