import { readInstant } from '../../../core/src/internal.js';
import type { Mapping, StepDefinition } from '../../../core/src/index.js';
import { childLists, isLeaf, walkSteps } from '../../../core/src/internal.js';
import type { CallStep, DefinitionPath, ForEachStep } from '../../../core/src/internal.js';
import type { ParallelStep, RepeatStep, SwitchStep } from '../../../core/src/internal.js';
import { checkInvocation, checkSubFlow } from './calls.js';
import { quote, type Checking } from './findings.js';
import { Guards, opposite } from './guards.js';
import { Names, NO_NAMES, setOneOf, union, type Write } from './names.js';
import { Reads, type Source, type Spot } from './reads.js';
import { settersOf } from './setters.js';
import { exactShape, type Shape } from './shape.js';

const ERROR_NAMES = exactShape(['errorKind', 'errorMessage', 'errorCode']);

/** Follows each name from where it is set to where it is read. Gives the inputs that are needed. */
export function checkDataFlow(checking: Checking, inputs: Shape | undefined) {
  const { steps, output } = checking.definition;
  const reads = new Reads(checking, inputs);
  const spot = startingSpot();
  const walk = new Walk(checking, reads);
  walk.steps(steps, ['steps'], spot);
  walk.defaultHandler();
  reads.mapping(output, ['output'], spot);
  reads.reportUnset(settersOf(steps, checking.definition));
  return reads.needs;
}

function startingSpot(): Spot {
  const names = new Names();
  return { names, step: undefined, carried: NO_NAMES, looped: NO_NAMES, leftBehind: new Names() };
}

class Walk {
  private readonly guards: Guards;

  constructor(
    private readonly checking: Checking,
    private readonly reads: Reads,
  ) {
    this.guards = new Guards(checking.evaluator);
  }

  steps(steps: readonly StepDefinition[], at: DefinitionPath, spot: Spot): void {
    for (const [index, step] of steps.entries()) this.step(step, [...at, index], spot);
  }

  /** The flow's handler serves every leaf, so it may read whatever any step can. */
  defaultHandler(): void {
    const { definition } = this.checking;
    if (!definition.onError?.output) return;
    const carried = new Set(settersOf(definition.steps, definition).keys());
    for (const { step } of walkSteps(definition.steps)) {
      if ('forEach' in step) for (const name of itemNames(step)) carried.add(name);
    }
    const spot = { ...startingSpot(), carried };
    this.reads.mapping(definition.onError.output, ['onError', 'output'], spot, ERROR_NAMES);
  }

  /** Gives the guards that the step runs under. */
  private step(step: StepDefinition, at: DefinitionPath, outer: Spot): string[] {
    const before = { ...outer, step: step.name };
    const guards = (['when', 'unless'] as const).flatMap((key) => {
      if (step[key] === undefined) return [];
      this.reads.placeholder(step[key], [...at, key], before, true);
      return this.guards.of(key, step[key]) ?? [];
    });
    const writes = this.attempt(step, at, { ...before, names: outer.names.layer(guards) });
    for (const [name, write] of writes) {
      const certainty = write.certainty === true && guards.length === 1 ? guards : [];
      outer.names.set(name, guards.length === 0 ? write : { ...write, certainty });
    }
    this.guards.changed(writes.keys());
    return guards;
  }

  /** Gives what a step that was not skipped has set when the next one starts. */
  private attempt(step: StepDefinition, at: DefinitionPath, spot: Spot): Map<string, Write> {
    const onError = step.onError ?? (isLeaf(step) ? this.checking.definition.onError : undefined);
    if (!onError) {
      this.contents(step, at, spot);
      return spot.names.writes;
    }
    const [succeeded, failed, leftBehind] = [spot.names.layer(), spot.names.layer(), new Names()];
    const outputAt = [...(step.onError ? at : []), 'onError', 'output'];
    this.write(onError.output, outputAt, { ...spot, names: failed });
    // After RETRY, the step's own input is evaluated again with what the handler wrote.
    const carried = onError.action === 'RETRY' ? union(spot.carried, failed.writes) : spot.carried;
    this.contents(step, at, { ...spot, names: succeeded, carried, leftBehind });

    // A block's handler may read what the block had set before it failed.
    const begun = isLeaf(step) ? NO_NAMES : union(succeeded.writes, leftBehind.writes);
    const handling = { ...spot, carried: union(spot.carried, begun) };
    this.reads.mapping(step.onError?.output, outputAt, handling, ERROR_NAMES);

    if (onError.action === 'CONTINUE') {
      setOneOf(spot.names, [succeeded, failed]);
      spot.names.maybeSet(leftBehind);
    } else {
      if (onError.action === 'RETRY') spot.names.maybeSet(failed);
      setOneOf(spot.names, [succeeded]);
      for (const names of [leftBehind, failed]) spot.leftBehind.maybeSet(names);
    }
    return spot.names.writes;
  }

  private contents(step: StepDefinition, at: DefinitionPath, spot: Spot): void {
    if ('module' in step) this.call(step, at, spot);
    else if ('steps' in step) this.steps(step.steps, [...at, 'steps'], spot);
    else if ('parallel' in step) this.parallel(step, at, spot);
    else if ('forEach' in step) this.forEach(step, at, spot);
    else if ('switch' in step) this.switch(step, at, spot);
    else if ('repeat' in step) this.repeat(step, at, spot);
    else if ('flow' in step) {
      this.reads.mapping(step.input, [...at, 'input'], spot);
      this.output(step.output, at, spot, checkSubFlow(this.checking, step, at));
    } else if ('waitFor' in step) {
      const label = `the signal ${quote(step.waitFor.signal)}`;
      this.reads.value(step.waitFor.key, [...at, 'waitFor', 'key'], spot);
      this.output(step.output, at, spot, { label, shape: undefined });
    } else {
      const { millis, until } = step.sleep;
      this.reads.placeholder(millis, [...at, 'sleep', 'millis'], spot);
      if (readInstant(until) !== undefined) return;
      this.reads.placeholder(until, [...at, 'sleep', 'until'], spot);
    }
  }

  private call(step: CallStep, at: DefinitionPath, spot: Spot): void {
    const source = checkInvocation(this.checking, step, at);
    this.reads.mapping(step.input, [...at, 'input'], spot);
    this.output(step.output, at, spot, source);
    const { compensate } = step;
    if (!compensate) return;
    const inputAt = [...at, 'compensate', 'input'];
    checkInvocation(this.checking, compensate, [...at, 'compensate']);
    // It reads the call's raw output first, so without a contract any name may be right.
    if (source.shape) this.reads.mapping(compensate.input, inputAt, spot, source.shape);
    else this.reads.output(compensate.input, inputAt, { ...spot, looped: NO_NAMES }, source);
  }

  private switch(step: SwitchStep, at: DefinitionPath, spot: Spot): void {
    const nullIsMeant = Object.hasOwn(step.switch.cases, 'null');
    this.reads.placeholder(step.switch.value, [...at, 'switch', 'value'], spot, nullIsMeant);
    const cases = childLists(step).map(([keys, steps]) => {
      const names = spot.names.layer();
      this.steps(steps, [...at, ...keys], { ...spot, names });
      return names;
    });
    setOneOf(spot.names, cases);
  }

  private repeat({ repeat }: RepeatStep, at: DefinitionPath, spot: Spot): void {
    const setters = [...settersOf(repeat.steps, this.checking.definition)];
    const inLoop = new Set(setters.filter(([, { inItem }]) => !inItem).map(([name]) => name));
    this.guards.changed(inLoop);
    const [carried, looped] = [union(spot.carried, inLoop), union(spot.looped, inLoop)];
    this.steps(repeat.steps, [...at, 'repeat', 'steps'], { ...spot, carried, looped });
    this.reads.placeholder(repeat.while, [...at, 'repeat', 'while'], spot, true);
  }

  private parallel({ parallel }: ParallelStep, at: DefinitionPath, spot: Spot): void {
    const merged = spot.names.layer();
    const last = new Map<string, { step: string; guards: readonly string[] }>();
    for (const [index, branch] of parallel.entries()) {
      // A branch that fails merges nothing, and none sees what another writes.
      const inside = { ...spot, names: spot.names.layer(), leftBehind: new Names() };
      const own = this.guards.apart(() => this.step(branch, [...at, 'parallel', index], inside));
      for (const [name, write] of inside.names.writes) {
        const other = last.get(name);
        const guards = write.certainty === true ? own : [...own, ...write.certainty];
        last.set(name, { step: write.step, guards });
        merged.set(name, write);
        if (!other || guards.some((guard) => other.guards.includes(opposite(guard)))) continue;
        // The flow's handler is one mapping for all steps, which cannot give each its own key.
        if (write.at[0] === 'onError') continue;
        this.checking.report({
          severity: 'warning',
          code: 'branch-conflict',
          message: `Steps ${quote(other.step)} and ${quote(write.step)} write ${quote(name)} in different branches, so the first value is lost`,
          suggestion: 'Give each branch its own key.',
          at: write.at,
          inKey: true,
        });
      }
    }
    setOneOf(spot.names, [merged]);
  }

  private forEach(step: ForEachStep, at: DefinitionPath, spot: Spot): void {
    const { items, steps, collect } = step.forEach;
    this.reads.placeholder(items, [...at, 'forEach', 'items'], spot);
    const item = { ...spot, names: spot.names.layer(), leftBehind: new Names() };
    this.guards.apart(() => {
      const names = itemNames(step);
      for (const name of names) item.names.set(name, { certainty: true, step: step.name, at });
      this.guards.changed(names);
      this.steps(steps, [...at, 'forEach', 'steps'], item);
    });
    this.reads.mapping(collect, [...at, 'forEach', 'collect'], item);
    this.write(collect, [...at, 'forEach', 'collect'], spot);
  }

  private output(output: Mapping | undefined, at: DefinitionPath, spot: Spot, source: Source) {
    this.reads.output(output, [...at, 'output'], spot, source);
    this.write(output, [...at, 'output'], spot);
  }

  private write(mapping: Mapping | undefined, at: DefinitionPath, { names, step = '' }: Spot) {
    for (const name of Object.keys(mapping ?? {})) {
      names.set(name, { certainty: true, step, at: [...at, name] });
    }
  }
}

function itemNames({ forEach: { as = 'item', indexAs } }: ForEachStep): string[] {
  return indexAs === undefined ? [as] : [as, indexAs];
}
