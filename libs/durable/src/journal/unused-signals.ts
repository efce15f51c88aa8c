import { Heap } from 'heap-js';
import type { Signal } from './records.js';

/** Without a key, the channel has all the signals of that name. */
export const channelOf = (name: string, key: string | undefined): string =>
  JSON.stringify([name, key]);

const channelsOf = ({ name, key }: Signal): string[] =>
  key === undefined ? [channelOf(name, key)] : [channelOf(name, key), channelOf(name, undefined)];

/** The signals that a run has been sent and that no wait has taken, in order within each channel. */
export class UnusedSignals {
  /** Every signal up to this number has been added, or has been used. */
  lastSeq = 0;
  bytes = 0;
  private lastSentAt = -Infinity;
  private readonly bySeq = new Map<number, Signal>();
  /** The numbers of used signals stay in the heaps until they come to the top. */
  private readonly channels = new Map<string, Heap<number>>();
  /** Signals after `lastSeq` that the journal shows to have been taken. */
  private readonly usedAhead = new Set<number>();

  private readonly used = new Set<number>();

  /** Moves on to a signal that the store has given, and says whether it has to be added. */
  isNew(seq: number): boolean {
    const isNew = seq > this.lastSeq && !this.usedAhead.delete(seq);
    if (seq > this.lastSeq) this.moveTo(seq);
    return isNew;
  }

  private moveTo(seq: number): void {
    this.lastSeq = seq;
    while (this.usedAhead.delete(this.lastSeq + 1)) this.lastSeq++;
  }

  /** Gives the signal as it is kept: one that was stored later never counts as sent earlier. */
  add(given: Signal): Signal {
    const signal = {
      ...given,
      sentAt: (this.lastSentAt = Math.max(this.lastSentAt, given.sentAt)),
    };
    this.bySeq.set(signal.seq, signal);
    this.bytes += signal.bytes;
    for (const channel of channelsOf(signal)) {
      if (!this.channels.has(channel)) this.channels.set(channel, new Heap<number>());
      this.channels.get(channel)!.push(signal.seq);
    }
    return signal;
  }

  has({ seq }: Signal): boolean {
    return this.bySeq.has(seq);
  }

  first(channel: string): Signal | undefined {
    const numbers = this.channels.get(channel);
    while (numbers?.length && !this.bySeq.has(numbers.peek()!)) numbers.pop();
    if (numbers?.length) return this.bySeq.get(numbers.peek()!);
    this.channels.delete(channel);
    return undefined;
  }

  /** Counts all the signals of that name as used. */
  discard(name: string): void {
    const channel = channelOf(name, undefined);
    for (let signal = this.first(channel); signal; signal = this.first(channel))
      this.remove(signal.seq);
  }

  /** The numbers of the signals that have been used since the last call. */
  takeUsed(): number[] {
    const numbers = [...this.used];
    this.used.clear();
    return numbers;
  }

  /** Gives the signals that are now first in the channels of the removed one. */
  remove(seq: number): (Signal | undefined)[] {
    this.used.add(seq);
    if (seq === this.lastSeq + 1) this.moveTo(seq);
    else if (seq > this.lastSeq) this.usedAhead.add(seq);
    const signal = this.bySeq.get(seq);
    if (!signal) return [];
    this.bySeq.delete(seq);
    this.bytes -= signal.bytes;
    return channelsOf(signal).map((channel) => this.first(channel));
  }
}
