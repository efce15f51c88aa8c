import { setKey, type DataRecord } from '../values/data.js';
import { hiddenFieldsOf, hideFields } from '../values/hidden-fields.js';
import { seal } from '../values/ownership.js';

const MIN_CHECKPOINT_GAP = 64;

/** A context as it stood at one moment: the last change, and the version before it. */
export class ContextVersion {
  private cached: DataRecord | undefined;

  constructor(
    readonly changes: DataRecord,
    readonly previous: ContextVersion | undefined,
  ) {
    this.cached = previous ? undefined : changes;
  }

  snapshot(): DataRecord {
    if (this.cached) return this.cached;
    const newer: ContextVersion[] = [this];
    let base = this.previous!;
    for (; !base.cached; base = base.previous!) newer.push(base);

    const values = { ...base.cached };
    const hidden = hiddenFieldsOf(base.cached);
    let size = Object.keys(values).length;
    let gap = 0;
    for (const version of newer.reverse()) {
      for (const key of Object.keys(version.changes)) {
        if (!Object.hasOwn(values, key)) size++;
        setKey(values, key, version.changes[key]);
      }
      // Checkpoints keep the next request short, whichever version it is for. Each is paid for by
      // as many changes as it has keys, so they never cost more memory than the changes do.
      if (++gap >= Math.max(size, MIN_CHECKPOINT_GAP)) {
        version.cached = seal(hideFields({ ...values }, hidden));
        gap = 0;
      }
    }
    return seal(hideFields(values, hidden));
  }
}
