import { readInstant, testsOf, type Condition } from '../../../core/src/internal.js';
import type { DefinitionPath, MappingSite, NodeOf, StepNode } from '../../../core/src/internal.js';
import { ERROR_NAMES } from '../error-names.js';
import { Assignments, NO_NAMES, union, type Assignment } from './assignments.js';
import { checkInvocation, checkSubFlow } from './calls.js';
import { quote, type FlowCheck } from './flow-check.js';
import { Guards, opposite, type Guard } from './guards.js';
import { Reads, type RawOutput, type Scope } from './reads.js';
import { exactShape, type RecordShape } from './record-shape.js';
import { writersOf } from './writers.js';

const ERROR_SHAPE = exactShape(ERROR_NAMES);

/**
 * Follows each name from where it is set to where it is read. `inputs` is what `inputSchema`
 * declares. Without one, it returns the names that must come from the input, each with its first read.
 */
export function checkDataFlow(
  check: FlowCheck,
  inputs: RecordShape | undefined,
): ReadonlyMap<string, DefinitionPath> {
  const { steps, output } = check.flow;
  const reads = new Reads(check, inputs);
  const writers = writersOf(steps);
  const scope = emptyScope();
  const analysis = new DataFlowAnalysis(check, reads);
  analysis.steps(steps, scope);
  analysis.flowHandler(writers.keys());
  reads.mapping(output, scope);
  reads.reportUnset(writers);
  return reads.neededInputs;
}

function emptyScope(): Scope {
  return {
    step: undefined,
    assigned: new Assignments(),
    assignedOnFailure: new Assignments(),
    mayBeNull: NO_NAMES,
    fromEarlierRound: NO_NAMES,
  };
}

/** Visits the steps in the order in which they run, and adds what each one sets to its scope. */
class DataFlowAnalysis {
  private readonly guards: Guards;

  constructor(
    private readonly check: FlowCheck,
    private readonly reads: Reads,
  ) {
    this.guards = new Guards(check.flow.evaluator);
  }

  steps(steps: readonly StepNode[], scope: Scope): void {
    for (const node of steps) this.step(node, scope);
  }

  /** The flow's `onError` serves every leaf, so it may read whatever any step can. */
  flowHandler(written: Iterable<string>): void {
    const { onError, nodes } = this.check.flow;
    if (!onError?.output) return;
    const itemNames = nodes.flatMap((node) => (node.kind === 'forEach' ? itemNamesOf(node) : []));
    const mayBeNull = new Set([...written, ...itemNames]);
    this.reads.mapping(onError.output, { ...emptyScope(), mayBeNull }, ERROR_SHAPE);
  }

  /** Returns the guards that the step runs under. */
  private step(node: StepNode, outer: Scope): Guard[] {
    const guards: Guard[] = [];
    for (const key of ['when', 'unless'] as const) {
      const condition = node[key];
      if (!condition) continue;
      this.condition(condition, { ...outer, step: node.name });
      const guard = condition.type === 'flag' && this.guards.of(key, condition.site.written);
      if (guard) guards.push(guard);
    }
    const assigned = outer.assigned.layer(guards);
    this.withHandler(node, { ...outer, step: node.name, assigned });
    for (const [name, assignment] of assigned.own) {
      // A certainty lists guards of which any one is enough, so it cannot require two.
      const certainty = assignment.certainty === true && guards.length === 1 ? guards : [];
      outer.assigned.set(name, guards.length === 0 ? assignment : { ...assignment, certainty });
    }
    this.guards.invalidate(assigned.own.keys());
    return guards;
  }

  /** A step that was not skipped, along both its paths: success, and an error that it handles. */
  private withHandler(node: StepNode, scope: Scope): void {
    const { onError } = node;
    if (!onError) return this.body(node, scope);
    const { assigned } = scope;
    const [succeeded, failed] = [assigned.layer(), assigned.layer()];
    const failedInside = new Assignments();
    this.assign(onError.output, { ...scope, assigned: failed }, onError.inherited);
    // After RETRY, the step's own input is evaluated again with what the handler wrote.
    const mayBeNull =
      onError.action === 'RETRY' ? union(scope.mayBeNull, failed.own) : scope.mayBeNull;
    this.body(node, { ...scope, assigned: succeeded, mayBeNull, assignedOnFailure: failedInside });

    // The reads of an inherited handler are checked once, by `flowHandler`.
    if (!onError.inherited) {
      // A block's handler may read what the block had set before it failed.
      const partial = node.isLeaf ? NO_NAMES : union(succeeded.own, failedInside.own);
      const handlerScope = { ...scope, mayBeNull: union(scope.mayBeNull, partial) };
      this.reads.mapping(onError.output, handlerScope, ERROR_SHAPE);
    }

    if (onError.action === 'CONTINUE') {
      assigned.mergeOneOf([succeeded, failed]);
      assigned.mergeOptional(failedInside);
    } else {
      if (onError.action === 'RETRY') assigned.mergeOptional(failed);
      assigned.mergeOneOf([succeeded]);
      for (const layer of [failedInside, failed]) scope.assignedOnFailure.mergeOptional(layer);
    }
  }

  private body(node: StepNode, scope: Scope): void {
    switch (node.kind) {
      case 'call':
        return this.call(node, scope);
      case 'sleep':
        return this.sleep(node, scope);
      case 'waitFor':
        return this.waitFor(node, scope);
      case 'subFlow':
        return this.subFlow(node, scope);
      case 'group':
        return this.steps(node.steps, scope);
      case 'switch':
        return this.switch(node, scope);
      case 'repeat':
        return this.repeat(node, scope);
      case 'parallel':
        return this.parallel(node, scope);
      case 'forEach':
        return this.forEach(node, scope);
      case 'race':
        return scope.assigned.mergeOneOf(
          node.alternatives.map((alternative) => {
            const inside = withOwnContext(scope);
            this.steps([alternative, ...(alternative.thenSteps ?? [])], inside);
            return inside.assigned;
          }),
        );
      case 'set':
        this.reads.mapping(node.changes, scope);
        return this.assign(node.changes, scope);
      case 'fail':
      case 'exit':
        return;
      default:
        return node satisfies never;
    }
  }

  private condition(condition: Condition, scope: Scope): void {
    for (const test of testsOf(condition)) {
      if (test.type === 'flag') this.reads.placeholder(test.site, scope, { acceptsNull: true });
      else for (const site of [test.value, test.operand]) this.reads.value(site, scope);
    }
  }

  private call(node: NodeOf<'call'>, scope: Scope): void {
    const raw = checkInvocation(this.check, node);
    this.reads.mapping(node.input, scope);
    this.output(node.output, scope, raw);
    const { compensate } = node;
    if (!compensate) return;
    checkInvocation(this.check, compensate);
    // A compensation reads the call's raw output first, so without a contract any name may be right.
    if (raw.shape) this.reads.mapping(compensate.input, scope, raw.shape);
    else this.reads.output(compensate.input, { ...scope, fromEarlierRound: NO_NAMES }, raw);
  }

  private sleep({ millis, until, input }: NodeOf<'sleep'>, scope: Scope): void {
    const read = (key: string, written: unknown, literal: string) =>
      this.reads.placeholder({ at: [...input.at, key], written }, scope, { literal });
    if (millis !== undefined) read('millis', millis, 'a number of milliseconds');
    if (until !== undefined && readInstant(until) === undefined) {
      read('until', until, 'an ISO 8601 time with a zone');
    }
  }

  private waitFor({ key, signal, output }: NodeOf<'waitFor'>, scope: Scope): void {
    if (key) this.reads.value(key, scope);
    this.output(output, scope, { label: `the signal ${quote(signal)}`, shape: undefined });
  }

  private subFlow(node: NodeOf<'subFlow'>, scope: Scope): void {
    this.reads.mapping(node.input, scope);
    this.output(node.output, scope, checkSubFlow(this.check, node));
  }

  private switch(node: NodeOf<'switch'>, scope: Scope): void {
    const acceptsNull = node.cases.has('null');
    this.reads.placeholder(node.value, scope, { acceptsNull, acceptsText: true });
    const cases = node.children.map(({ steps }) => {
      const assigned = scope.assigned.layer();
      this.steps(steps, { ...scope, assigned });
      return assigned;
    });
    scope.assigned.mergeOneOf(cases);
  }

  private repeat(node: NodeOf<'repeat'>, scope: Scope): void {
    const writers = [...writersOf(node.steps)];
    const written = new Set(writers.filter(([, { forEach }]) => !forEach).map(([name]) => name));
    this.guards.invalidate(written);
    this.steps(node.steps, {
      ...scope,
      mayBeNull: union(scope.mayBeNull, written),
      fromEarlierRound: union(scope.fromEarlierRound, written),
    });
    this.condition(node.while, scope);
  }

  private parallel({ branches }: NodeOf<'parallel'>, scope: Scope): void {
    const merged = scope.assigned.layer();
    const lastWriters = new Map<string, { step: string; guards: readonly Guard[] }>();
    for (const branch of branches) {
      const inside = withOwnContext(scope);
      const branchGuards = this.guards.isolated(() => this.step(branch, inside));
      for (const [name, assignment] of inside.assigned.own) {
        const { certainty, step, at, inherited } = assignment;
        const other = lastWriters.get(name);
        const guards = certainty === true ? branchGuards : [...branchGuards, ...certainty];
        lastWriters.set(name, { step, guards });
        merged.set(name, assignment);
        // Under opposite guards, only one of the two runs.
        if (!other || guards.some((guard) => other.guards.includes(opposite(guard)))) continue;
        // The flow's handler is one mapping for all steps, which cannot give each its own key.
        if (inherited) continue;
        this.check.report({
          severity: 'warning',
          code: 'branch-conflict',
          message: `Steps ${quote(other.step)} and ${quote(step)} write ${quote(name)} in different branches, so the first value is lost`,
          suggestion: 'Give each branch its own key.',
          at,
          inKey: true,
        });
      }
    }
    scope.assigned.mergeOneOf([merged]);
  }

  private forEach(node: NodeOf<'forEach'>, scope: Scope): void {
    this.reads.placeholder(node.items, scope);
    const item = withOwnContext(scope);
    this.guards.isolated(() => {
      const names = itemNamesOf(node);
      const assignment: Assignment = { certainty: true, step: node.name, at: node.at };
      for (const name of names) item.assigned.set(name, assignment);
      this.guards.invalidate(names);
      this.steps(node.steps, item);
    });
    this.reads.mapping(node.collect, item);
    this.assign(node.collect, scope);
  }

  private output(output: MappingSite | undefined, scope: Scope, raw: RawOutput): void {
    this.reads.output(output, scope, raw);
    this.assign(output, scope);
  }

  private assign(site: MappingSite | undefined, { assigned, step = '' }: Scope, inherited = false) {
    if (!site) return;
    for (const name of Object.keys(site.mapping)) {
      assigned.set(name, { certainty: true, step, at: [...site.at, name], inherited });
    }
  }
}

/** For a branch or an item: no other sees its writes, and they are dropped if it fails. */
function withOwnContext(scope: Scope): Scope {
  return { ...scope, assigned: scope.assigned.layer(), assignedOnFailure: new Assignments() };
}

function itemNamesOf({ as, indexAs }: NodeOf<'forEach'>): string[] {
  return indexAs === undefined ? [as] : [as, indexAs];
}
