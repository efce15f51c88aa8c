import type { DefinitionPath } from '../../../core/src/internal.js';
import { opposite } from './guards.js';

/** Set on every path (`true`), or only when one of these guards held; none for "some paths". */
export type Certainty = true | readonly string[];

export interface Write {
  readonly certainty: Certainty;
  readonly step: string;
  readonly at: DefinitionPath;
}

export type NameSet = Pick<ReadonlySet<string>, 'has'>;

export const NO_NAMES: NameSet = new Set();

export const union = (one: NameSet, other: NameSet): NameSet => ({
  has: (name) => one.has(name) || other.has(name),
});

/** Keeps the work linear. Forgetting a guard can only add a warning. */
const MAX_GUARDS = 32;

function either(one: Certainty, other: Certainty): Certainty {
  if (one === true || other === true) return true;
  return (
    other.some((guard) => one.includes(opposite(guard))) ||
    [...new Set([...one, ...other])].slice(-MAX_GUARDS)
  );
}

/** The names that are set at some point of a flow: a layer for each enclosing block. */
export class Names {
  readonly writes = new Map<string, Write>();

  constructor(
    private readonly parent?: Names,
    /** The guards that hold inside this layer. */
    private readonly guards: readonly string[] = [],
  ) {}

  layer(guards: readonly string[] = []): Names {
    return new Names(this, guards.length > 0 ? [...this.guards, ...guards] : this.guards);
  }

  set(name: string, write: Write): void {
    const before = this.writes.get(name);
    this.writes.set(
      name,
      before ? { ...write, certainty: either(before.certainty, write.certainty) } : write,
    );
  }

  maybeSet({ writes }: Names): void {
    for (const [name, write] of writes) this.set(name, { ...write, certainty: [] });
  }

  /** `sure` when every path that leads here has set the name. */
  find(name: string): { readonly sure: boolean; readonly step: string } | undefined {
    const write = this.combined(name);
    if (!write) return undefined;
    const { certainty, step } = write;
    return {
      sure: certainty === true || certainty.some((guard) => this.guards.includes(guard)),
      step,
    };
  }

  *all(): Generator<string> {
    yield* this.writes.keys();
    if (this.parent) yield* this.parent.all();
  }

  private combined(name: string): Write | undefined {
    const own = this.writes.get(name);
    if (own?.certainty === true) return own;
    const outer = this.parent?.combined(name);
    return own && outer
      ? { ...own, certainty: either(outer.certainty, own.certainty) }
      : (own ?? outer);
  }
}

/** Exactly one of the alternatives happens, so a name is sure only if each sets it. */
export function setOneOf(target: Names, alternatives: readonly Names[]): void {
  const sureIn = new Map<string, number>();
  for (const { writes } of alternatives) {
    for (const [name, write] of writes) {
      if (write.certainty === true) sureIn.set(name, (sureIn.get(name) ?? 0) + 1);
      const always = sureIn.get(name) === alternatives.length;
      target.set(name, alternatives.length === 1 ? write : { ...write, certainty: always || [] });
    }
  }
}
