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

  constructor(
    private readonly parent?: Assignments,
    /** The guards that hold inside this layer. */
    private readonly guards: readonly Guard[] = [],
  ) {}

  layer(guards: readonly Guard[] = []): Assignments {
    return new Assignments(this, guards.length > 0 ? [...this.guards, ...guards] : this.guards);
  }

  set(name: string, assignment: Assignment): void {
    const before = this.own.get(name);
    this.own.set(
      name,
      before
        ? { ...assignment, certainty: combine(before.certainty, assignment.certainty) }
        : assignment,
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
  }

  /** `definite` when every path that leads here has set the name. */
  find(name: string): { readonly definite: boolean; readonly step: string } | undefined {
    const assignment = this.inAllLayers(name);
    if (!assignment) return undefined;
    const { certainty, step } = assignment;
    return {
      definite: certainty === true || certainty.some((guard) => this.guards.includes(guard)),
      step,
    };
  }

  *names(): Generator<string> {
    yield* this.own.keys();
    if (this.parent) yield* this.parent.names();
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
