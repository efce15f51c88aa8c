import type { ContextView } from '../contracts.js';
import type { DataRecord } from '../values/data.js';

/** A record laid over a context: what `onError.output` and `compensate.input` read. */
export class LayeredView implements ContextView {
  constructor(
    private readonly top: DataRecord,
    readonly beneath: ContextView,
  ) {}

  get(key: string): unknown {
    return Object.hasOwn(this.top, key) ? this.top[key] : this.beneath.get(key);
  }

  contains(key: string): boolean {
    return Object.hasOwn(this.top, key) || this.beneath.contains(key);
  }

  snapshot(): DataRecord {
    return Object.freeze({ ...this.beneath.snapshot(), ...this.top });
  }
}
