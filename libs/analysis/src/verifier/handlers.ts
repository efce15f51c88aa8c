import { CAUGHT_ERROR_NAMES } from '../../../core/src/internal.js';
import type { CatchEntry, ErrorHandler, Handlers, StepNode } from '../../../core/src/internal.js';
import { ERROR_NAMES } from '../error-names.js';
import { Assignments, NO_NAMES, union } from './assignments.js';
import { takesEveryError } from './catch-entries.js';
import type { Guards } from './guards.js';
import type { Reads } from './reads.js';
import { exactShape } from './record-shape.js';
import { assign, joinPaths, type Scope } from './scope.js';

export const ERROR_SHAPE = exactShape(ERROR_NAMES);

/** What handlers are written on: a step, or the flow. */
export interface Handled extends Handlers {
  readonly onError: ErrorHandler | undefined;
  readonly isLeaf: boolean;
  /** It writes step by step, so an error can leave some of its writes behind. */
  readonly writesGradually: boolean;
  /** The steps that it always begins with, if it is a plain list of steps. */
  readonly firstSteps: readonly StepNode[];
}

type Visit = (scope: Scope) => void;

/** Follows names along the paths that `catch`, `onError` and `finally` add, which apply in that order. */
export class HandlerAnalysis {
  constructor(
    private readonly reads: Reads,
    private readonly guards: Guards,
    private readonly visitSteps: (steps: readonly StepNode[], scope: Scope) => void,
  ) {}

  visit(handled: Handled, scope: Scope, body: Visit): void {
    this.withFinally(handled, scope, (outer) =>
      this.withOnError(handled, outer, (inner) => this.withCatch(handled, inner, body)),
    );
  }

  private withCatch(handled: Handled, scope: Scope, body: Visit): void {
    const entries = handled.catch;
    if (!entries) return body(scope);
    const [succeeded, failedInside] = [scope.assigned.layer(), new Assignments()];
    const catchesAll = scope.catchesAll || takesEveryError(entries);
    body({ ...scope, assigned: succeeded, assignedOnFailure: failedInside, catchesAll });

    const written = handled.writesGradually ? [succeeded, failedInside] : [];
    const paths = entries
      .filter(({ action }) => action !== 'park')
      .map((entry) =>
        this.guards.isolated(() => this.entry(entry, this.cutShort(handled, scope, written))),
      );
    scope.assignedOnFailure.mergeOptional(failedInside);
    joinPaths(scope, [succeeded, ...paths]);
  }

  private entry({ steps, action, at }: CatchEntry, scope: Scope): Assignments {
    // The error's names have a layer of their own, which is not merged.
    const error = scope.assigned.layer();
    for (const name of CAUGHT_ERROR_NAMES) error.set(name, { certainty: true, step: '', at });
    this.guards.invalidate(CAUGHT_ERROR_NAMES);
    const assigned = error.layer();
    this.visitSteps(steps, { ...scope, assigned });
    if (action === 'rethrow') assigned.end();
    joinPaths(scope, [assigned]);
    return scope.assigned;
  }

  private withOnError(handled: Handled, scope: Scope, body: Visit): void {
    const { onError } = handled;
    if (!onError) return body(scope);
    if (onError.inherited && (scope.catchesAll || takesEveryError(handled.catch)))
      return body(scope);
    const { assigned } = scope;
    const [succeeded, failed] = [assigned.layer(), assigned.layer()];
    const failedInside = new Assignments();
    assign(onError.output, { ...scope, assigned: failed }, onError.inherited);
    // After RETRY, the step's own input is evaluated again with what the handler wrote.
    const mayBeNull =
      onError.action === 'RETRY' ? union(scope.mayBeNull, failed.own) : scope.mayBeNull;
    const catchesAll = scope.catchesAll && onError.action !== 'CONTINUE';
    body({ ...scope, assigned: succeeded, mayBeNull, assignedOnFailure: failedInside, catchesAll });

    // The reads of an inherited handler are checked once, for the whole flow.
    if (!onError.inherited) {
      // It may read what a block had set before it failed, or what a `catch` entry has set.
      const isAtomic = handled.isLeaf && !handled.catch;
      const partial = isAtomic ? NO_NAMES : union(succeeded.own, failedInside.own);
      const handlerScope = { ...scope, mayBeNull: union(scope.mayBeNull, partial) };
      this.reads.mapping(onError.output, handlerScope, ERROR_SHAPE);
    }

    if (onError.action === 'CONTINUE') {
      joinPaths({ ...scope, assignedOnFailure: failedInside }, [succeeded, failed]);
      assigned.mergeOptional(failedInside);
    } else {
      if (onError.action === 'RETRY') assigned.mergeOptional(failed);
      joinPaths(scope, [succeeded]);
      for (const layer of [failedInside, failed]) scope.assignedOnFailure.mergeOptional(layer);
    }
  }

  private withFinally(handled: Handled, scope: Scope, body: Visit): void {
    if (!handled.finally) return body(scope);
    const [succeeded, failedInside] = [scope.assigned.layer(), new Assignments()];
    const exits: Assignments[] = [];
    body({ ...scope, assigned: succeeded, assignedOnFailure: failedInside, exits });

    const before = this.cutShort(handled, scope, [succeeded, failedInside]);
    const assigned = before.assigned.layer();
    this.visitSteps(handled.finally, { ...before, assigned, catchesAll: false });

    scope.assignedOnFailure.mergeOptional(failedInside);
    joinPaths(scope, [succeeded]);
    joinPaths(scope, [assigned]);
    if (assigned.hasEnded) return;
    for (const exit of exits) exit.mergeOneOf([assigned]);
    scope.exits.push(...exits);
  }

  /** The scope of steps that may run when only some of `written` has been written. */
  private cutShort({ firstSteps }: Handled, scope: Scope, written: readonly Assignments[]): Scope {
    const assigned = scope.assigned.layer();
    for (const layer of written) assigned.mergeOptional(layer);
    // Defaults that are set first of all are there before anything can go wrong.
    for (const node of firstSteps) {
      if (node.kind !== 'set' || node.when || node.unless) break;
      assign(node.changes, { assigned, step: node.name });
    }
    this.guards.invalidate(assigned.own.keys());
    return { ...scope, assigned, inHandler: true };
  }
}
