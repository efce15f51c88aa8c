import { isRecord, type ValuePolicy } from '../../../core/src/internal.js';
import { idOf, MIN_SHARED_SIZE, type SharedParts } from './shared-parts.js';
import { tagged, WireWriter } from './wire.js';

const REFERENCE_SIZE = 48;

/** Writes the values of one input or record, with a reference in place of each large part. */
export class SharingWriter extends WireWriter {
  /** The JSON of the parts that the run has not stored before, each after those that it refers to. */
  readonly definitions = new Map<string, string>();
  /** Some part may be a second copy in memory of one that the run has already. */
  hasCopies = false;
  private references = 0;

  constructor(
    policy: ValuePolicy,
    private readonly shared: SharedParts,
  ) {
    super(policy);
  }

  override write(value: unknown): unknown {
    const mayBeLarge =
      typeof value === 'string'
        ? value.length >= MIN_SHARED_SIZE
        : typeof value === 'object' && value !== null;
    if (!mayBeLarge) return super.write(value);

    const part = value as object | string;
    const { size, references } = this;
    let id = this.shared.find(part);
    if (id === undefined) {
      const wire = super.write(part);
      // Reading an instance, such as a Map, may copy its contents, so it is shared as a whole too.
      const wrapsLargePart =
        this.references > references && !isRecord(part) && !Array.isArray(part);
      if (this.size - size < MIN_SHARED_SIZE && !wrapsLargePart) return wire;
      const json = JSON.stringify(wire);
      id = idOf(json);
      if (this.shared.has(id)) this.hasCopies = true;
      else this.definitions.set(id, json);
      this.shared.add(id, part);
    } else if (typeof part === 'string' && !this.definitions.has(id)) {
      // Nothing tells a string from its copy.
      this.hasCopies = true;
    }
    this.size = size + REFERENCE_SIZE;
    this.references++;
    return tagged('ref', id);
  }

  /** Two objects that are alike would be read back as one, and the Set or Map would lose an entry. */
  protected override writeKey(key: unknown): unknown {
    return typeof key === 'object' ? super.write(key) : this.write(key);
  }

  /** The JSON of `wire`, which must be an object with keys, and of the definitions under `shared`. */
  toJson(wire: object): string {
    const json = JSON.stringify(wire);
    if (this.definitions.size === 0) return json;
    const entries = [...this.definitions].map(([id, part]) => `"${id}":${part}`);
    return `${json.slice(0, -1)},"shared":{${entries.join()}}}`;
  }
}
