import type { DefinitionPath } from '../../../core/src/internal.js';
import { opposite, type Guard } from './guards.js';

// Definite assignment, as a compiler checks it: is a name set on every path that leads to a read?

/**
 * When a name is known to be set: on every path (`true`), or whenever one of these guards held. An
 * empty list means that it is set on some paths, and nothing tells which.
 */
export type Certainty = true | readonly Guard[];

export interface Assignment {
  readonly certainty: Certainty;
  readonly step: string;
  readonly at: DefinitionPath;
  /** It is made by the flow's `onError`, on behalf of this step. */
  readonly inherited?: boolean;
}

export type NameSet = Pick<ReadonlySet<string>, 'has'>;

export const NO_NAMES: NameSet = new Set();

export const union = (one: NameSet, other: NameSet): NameSet => ({
  has: (name) => one.has(name) || other.has(name),
});

/** Keeps the work linear. Forgetting a guard can only add a warning. */
const MAX_GUARDS = 32;

/** For a name with two assignments. Under a guard and under its opposite, it is always set. */
function combine(one: Certainty, other: Certainty): Certainty {
  if (one === true || other === true) return true;
  return (
    other.some((guard) => one.includes(opposite(guard))) ||
    [...new Set([...one, ...other])].slice(-MAX_GUARDS)
  );
}

/** The names that are set at some point of a flow, with one layer for each enclosing block. */
export class Assignments {
  /** Those of this layer alone. */
  readonly own = new Map<string, Assignment>();

  /** Guards that have come to hold in this layer, because the paths on which they do not have ended. */
  private assumed: readonly Guard[] = [];
  private ended: boolean;
  /** For each name, the guards of conditions that test it for being set. All layers share it. */
  private readonly proofs: Map<string, readonly Guard[]>;

  constructor(
    private readonly parent?: Assignments,
    /** The guards that hold inside this layer. */
    private guards: readonly Guard[] = [],
  ) {
    this.ended = parent?.ended ?? false;
    this.proofs = parent?.proofs ?? new Map<string, readonly Guard[]>();
  }

  /** No path leads on from here, as after `fail` or `exit`. */
  get hasEnded(): boolean {
    return this.ended;
  }

  end(): void {
    this.ended = true;
  }

  layer(guards: readonly Guard[] = []): Assignments {
    return new Assignments(this, guards.length > 0 ? [...this.guards, ...guards] : this.guards);
  }

  /** These guards hold from here on. */
  assume(guards: readonly Guard[]): void {
    if (guards.length === 0) return;
    this.guards = [...this.guards, ...guards];
    this.assumed = [...this.assumed, ...guards].slice(-MAX_GUARDS);
    for (const [name, assignment] of this.own) {
      if (assignment.certainty !== true && this.isSure(name, assignment.certainty))
        this.own.set(name, { ...assignment, certainty: true });
    }
  }

  /** Wherever this guard holds, the name is set. */
  provenBy(name: string, guard: Guard): void {
    this.proofs.set(name, [...(this.proofs.get(name) ?? []), guard].slice(-MAX_GUARDS));
  }

  set(name: string, assignment: Assignment): void {
    const before = this.own.get(name);
    let { certainty } = assignment;
    if (before) certainty = combine(before.certainty, certainty);
    // It is written whenever it was not set, as a default is.
    const proofs = this.proofs.get(name);
    if (proofs && combine(proofs, certainty) === true) certainty = true;
    this.own.set(
      name,
      certainty === assignment.certainty ? assignment : { ...assignment, certainty },
    );
  }

  /** Takes over the assignments of a layer that may or may not have run. */
  mergeOptional({ own }: Assignments): void {
    for (const [name, assignment] of own) this.set(name, { ...assignment, certainty: [] });
  }

  /** Exactly one of these layers has run, so a name is definite only if each of them sets it. */
  mergeOneOf(alternatives: readonly Assignments[]): void {
    const definiteIn = new Map<string, number>();
    for (const { own } of alternatives) {
      for (const [name, assignment] of own) {
        if (assignment.certainty === true) definiteIn.set(name, (definiteIn.get(name) ?? 0) + 1);
        const always = definiteIn.get(name) === alternatives.length;
        this.set(
          name,
          alternatives.length === 1 ? assignment : { ...assignment, certainty: always || [] },
        );
      }
    }
    const holdsInEach = (guard: Guard) =>
      alternatives.every(({ assumed }) => assumed.includes(guard));
    this.assume(alternatives[0]?.assumed.filter(holdsInEach) ?? []);
  }

  /** All layers as one, which later assignments leave as it is. */
  snapshot(): Assignments {
    const snapshot = new Assignments();
    for (const name of this.names()) {
      const assignment = this.inAllLayers(name)!;
      const certainty = this.isSure(name, assignment.certainty) || [];
      snapshot.own.set(name, { ...assignment, certainty });
    }
    return snapshot;
  }

  /** `definite` when every path that leads here has set the name. */
  find(name: string): { readonly definite: boolean; readonly step: string } | undefined {
    const assignment = this.inAllLayers(name);
    if (!assignment) return undefined;
    const { certainty, step } = assignment;
    return { definite: this.ended || this.isSure(name, certainty), step };
  }

  *names(): Generator<string> {
    yield* this.own.keys();
    if (this.parent) yield* this.parent.names();
  }

  private isSure(name: string, certainty: Certainty): boolean {
    const holds = (guard: Guard) => this.guards.includes(guard);
    return certainty === true || certainty.some(holds) || !!this.proofs.get(name)?.some(holds);
  }

  private inAllLayers(name: string): Assignment | undefined {
    const own = this.own.get(name);
    if (own?.certainty === true) return own;
    const outer = this.parent?.inAllLayers(name);
    return own && outer
      ? { ...own, certainty: combine(outer.certainty, own.certainty) }
      : (own ?? outer);
  }
}
