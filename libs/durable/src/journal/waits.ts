import {
  compareRanks,
  type EffectId,
  type Rank,
  type WaitWork,
} from '../../../core/src/internal.js';
import type { DataRecord } from '../../../core/src/index.js';
import { effectKey, type Signal } from './records.js';

/** A wait that has begun: a `sleep`, a `waitFor`, or the delay before another attempt. */
export interface OpenWait extends WaitWork {
  readonly id: EffectId;
}

/** A signal that a wait can take, or a wait's time. */
export interface WaitEvent {
  readonly id: EffectId;
  /** When the signal was stored, or the wait is due. */
  readonly at: number;
  readonly rank: Rank;
  readonly isSignal: boolean;
  readonly wake: () => void;
}

interface Waiter extends OpenWait {
  readonly rank: Rank;
  /** Counts the run's waits in the order in which they began. */
  readonly index: number;
  readonly wake: (payload?: DataRecord) => void;
}

const channel = (name: string, key: string | undefined): string => JSON.stringify([name, key]);

const compareTimers = (one: Waiter, other: Waiter): number =>
  one.until - other.until || compareRanks(one.rank, other.rank) || one.index - other.index;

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
  private begun = 0;
  private sorted = true;
  /** No unused signal fits an open wait. */
  private matched = true;

  get size(): number {
    return this.waiters.size;
  }

  [Symbol.iterator](): Iterator<OpenWait> {
    return this.waiters.values();
  }

  add(id: EffectId, rank: Rank, wait: WaitWork, wake: Waiter['wake']): () => void {
    const waiter = { ...wait, id, rank, index: this.begun++, wake };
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
    if (!this.sorted) this.timers.sort((one, other) => compareTimers(other, one));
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
      this.timeOut(next as Waiter);
    }
    return true;
  }

  /** What comes first of all that can end a wait, be it in the future. A tie goes by written order. */
  nextEvent(): WaitEvent | undefined {
    const timer = this.next() as Waiter | undefined;
    const signal = this.matched ? undefined : this.unused.find((each) => this.takerOf(each));
    this.matched = signal === undefined;
    const taker = signal && this.takerOf(signal);
    if (signal && taker) {
      const { id, rank } = taker;
      const wake = () => {
        this.unused.splice(this.unused.indexOf(signal), 1);
        this.give(taker, signal);
      };
      const lead = timer ? timer.until - signal.sentAt || compareRanks(timer.rank, rank) : 0;
      if (lead >= 0) return { id, rank, at: signal.sentAt, isSignal: true, wake };
    }
    if (!timer) return undefined;
    return {
      id: timer.id,
      rank: timer.rank,
      at: timer.until,
      isSignal: false,
      wake: () => this.timeOut(timer),
    };
  }

  private handOver(signal: Signal): boolean {
    const taker = this.takerOf(signal);
    if (taker) this.give(taker, signal);
    return taker !== undefined;
  }

  /** A waiter with the signal's key comes before one that takes any, and then the first written. */
  private takerOf({ name, key, sentAt }: Signal): Waiter | undefined {
    let taker: Waiter | undefined;
    for (const wanted of new Set([key, undefined])) {
      for (const waiter of this.channels.get(channel(name, wanted)) ?? []) {
        if (sentAt > waiter.until) continue;
        if (!taker || compareRanks(waiter.rank, taker.rank) < 0) taker = waiter;
        if (taker.rank.every((index) => index === 0)) break;
      }
      if (taker) break;
    }
    return taker;
  }

  private give(waiter: Waiter, { seq, payload }: Signal): void {
    this.remove(waiter);
    this.taken.set(effectKey(waiter.id), seq);
    waiter.wake(payload);
  }

  private timeOut(waiter: Waiter): void {
    this.remove(waiter);
    waiter.wake();
  }

  private remove(waiter: Waiter): void {
    this.waiters.delete(waiter);
    const { signal } = waiter;
    if (signal) this.channels.get(channel(signal.name, signal.key))?.delete(waiter);
  }
}
