import { AsyncLocalStorage } from 'node:async_hooks';
import type { Slots } from './slots.js';

/** One call of an operation. */
interface Call {
  readonly slot: RunSlot;
  /** How many calls of `FlowRuns.result` it is waiting for. */
  results: number;
}

/** Tells `FlowRuns.result` which call it is made from. */
export class CallContext extends AsyncLocalStorage<Call> {
  /** The calling run, if there is one, gives its slot away until `ended` settles. */
  wait<Value>(ended: Promise<Value>): Promise<Value> {
    const call = this.getStore();
    return call ? call.slot.waitFor(call, ended) : ended;
  }
}

/**
 * The slot of one run. The run gives it away while each of its calls waits for another run's result:
 * that run may need the slot, and a worker full of such calls would be deadlocked.
 */
export class RunSlot {
  private readonly calls = new Map<object, Call>();
  private waitingCalls = 0;
  private isHeld = true;
  private regaining: { done: Promise<void>; grant: () => void; cancel: () => void } | undefined;

  constructor(
    private readonly slots: Slots,
    private readonly context: CallContext,
  ) {}

  beginCall(key: object, start: () => void): void {
    const call = { slot: this, results: 0 };
    this.calls.set(key, call);
    this.update();
    this.context.run(call, start);
  }

  endCall(key: object): void {
    const call = this.calls.get(key);
    if (!call) return;
    this.calls.delete(key);
    if (call.results > 0) this.waitingCalls--;
    // A call that has timed out may still be running, but no longer counts.
    call.results = NaN;
    this.update();
  }

  async waitFor<Value>(call: Call, ended: Promise<Value>): Promise<Value> {
    if (call.results++ === 0) this.waitingCalls++;
    this.update();
    try {
      return await ended;
    } finally {
      if (!this.isHeld && call.results === 1) await this.regain();
      if (--call.results === 0) this.waitingCalls--;
      this.update();
    }
  }

  /** For the end of the activation. */
  release(): void {
    for (const key of this.calls.keys()) this.endCall(key);
    this.slots.release();
  }

  /** A run that has to go on takes its slot back at once, even if that is one too many. */
  private update(): void {
    const isNeeded = this.waitingCalls === 0 || this.waitingCalls < this.calls.size;
    if (isNeeded && !this.isHeld) this.take();
    else if (!isNeeded && this.isHeld) {
      this.isHeld = false;
      this.slots.release();
    }
  }

  private take(): void {
    const { regaining } = this;
    this.regaining = undefined;
    this.isHeld = true;
    this.slots.take();
    regaining?.cancel();
    regaining?.grant();
  }

  private regain(): Promise<void> | void {
    if (!this.slots.isFull) return this.take();
    if (!this.regaining) {
      let grant!: () => void;
      const done = new Promise<void>((resolve) => (grant = resolve));
      this.regaining = { done, grant, cancel: this.slots.whenUnused(() => this.take()) };
    }
    return this.regaining.done;
  }
}
