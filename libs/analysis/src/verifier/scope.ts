import type { MappingSite } from '../../../core/src/internal.js';
import { Assignments, NO_NAMES, type NameSet } from './assignments.js';

/** What is known about the context at one point of a flow. */
export interface Scope {
  readonly step: string | undefined;
  readonly assigned: Assignments;
  /** What was written on paths that do not go on. A block that takes their error keeps it. */
  readonly assignedOnFailure: Assignments;
  /** Collects all that is set at each `exit`, for the flow's `output`. */
  readonly exits: Assignments[];
  /**
   * Names that may be read though they can still be null: those of an earlier round or attempt, and
   * in `onError` those that the failed steps may have set.
   */
  readonly mayBeNull: NameSet;
  /** Names that an earlier round of an enclosing `repeat` may have set. */
  readonly fromEarlierRound: NameSet;
  /** An enclosing `catch` takes every error, so the flow's `onError` gets none. */
  readonly catchesAll: boolean;
  /** Inside `catch` or `finally`. */
  readonly inHandler: boolean;
}

export function emptyScope(): Scope {
  return {
    step: undefined,
    assigned: new Assignments(),
    assignedOnFailure: new Assignments(),
    exits: [],
    mayBeNull: NO_NAMES,
    fromEarlierRound: NO_NAMES,
    catchesAll: false,
    inHandler: false,
  };
}

/** For a branch, an item or an alternative: no other sees its writes, and they are dropped if it fails. */
export function withOwnContext(scope: Scope): Scope {
  return { ...scope, assigned: scope.assigned.layer(), assignedOnFailure: new Assignments() };
}

export function assign(
  site: MappingSite | undefined,
  { assigned, step = '' }: Pick<Scope, 'assigned' | 'step'>,
  inherited = false,
): void {
  if (!site) return;
  for (const name of Object.keys(site.mapping)) {
    assigned.set(name, { certainty: true, step, at: [...site.at, name], inherited });
  }
}

/** The flow has taken exactly one of these paths. One that has ended has no say in what follows. */
export function joinPaths({ assigned, assignedOnFailure }: Scope, paths: readonly Assignments[]) {
  const open = paths.filter(({ hasEnded }) => !hasEnded);
  for (const path of paths) if (path.hasEnded) assignedOnFailure.mergeOptional(path);
  assigned.mergeOneOf(open.length > 0 ? open : paths);
  if (open.length === 0 && paths.length > 0) assigned.end();
}
