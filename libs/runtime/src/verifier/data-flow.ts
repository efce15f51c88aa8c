import { readInstant } from '../../../core/src/extension.js';
import type { Mapping, StepDefinition } from '../../../core/src/index.js';
import { childLists, isLeaf } from '../../../core/src/internal.js';
import type { CallStep, DefinitionPath, ForEachStep } from '../../../core/src/internal.js';
import type { Invocation, ParallelStep, SubFlowStep } from '../../../core/src/internal.js';
import { checkCallInputs } from './call-inputs.js';
import { quote, type Checking } from './findings.js';
import { Names, opposite, setOneOf } from './names.js';
import { Reads, type Source, type Spot } from './reads.js';
import { exactShape, shapeOfContract, shapeOfJsonSchema, type Shape } from './shape.js';
import { settersOf, writePlace } from './setters.js';

const ERROR_NAMES = exactShape(['errorKind', 'errorMessage', 'errorCode']);

/** Follows each name from where it is set to where it is read. Gives the inputs that are needed. */
export function checkDataFlow(checking: Checking, inputs: Shape | undefined) {
  const { steps, output } = checking.definition;
  const reads = new Reads(checking, inputs);
  const spot = { names: new Names(), step: undefined, carried: new Set<string>() };
  new Walk(checking, reads).steps(steps, ['steps'], spot);
  reads.mapping(output, ['output'], spot);
  reads.reportUnset(settersOf(steps, checking.definition));
  return reads.needs;
}

class Walk {
  private defaultHandlerRead = false;

  constructor(
    private readonly checking: Checking,
    private readonly reads: Reads,
  ) {}

  steps(steps: readonly StepDefinition[], at: DefinitionPath, spot: Spot): void {
    for (const [index, step] of steps.entries()) this.step(step, [...at, index], spot);
  }

  private step(step: StepDefinition, at: DefinitionPath, outer: Spot): void {
    const before = { ...outer, step: step.name };
    const guards: string[] = [];
    for (const [key, sign] of [
      ['when', '+'],
      ['unless', '-'],
    ] as const) {
      if (step[key] === undefined) continue;
      this.placeholder(step[key], [...at, key], before, true);
      guards.push(sign + String(step[key]));
    }

    const succeeded = { ...before, names: outer.names.layer(guards) };
    const onError = step.onError ?? (isLeaf(step) ? this.checking.definition.onError : undefined);
    const fallbackKeys = Object.keys(onError?.output ?? {});
    // After RETRY, the step's own input is evaluated again with what the handler wrote.
    const retried = onError?.action === 'RETRY' && fallbackKeys.length > 0;
    const carried = retried ? new Set([...outer.carried, ...fallbackKeys]) : outer.carried;
    this.contents(step, at, { ...succeeded, carried });

    const failed = { ...before, names: outer.names.layer(guards) };
    const ended = outer.names.layer();
    if (step.onError) this.handler(step, [...at, 'onError'], failed, succeeded.names);
    else if (onError?.output && !this.defaultHandlerRead) this.defaultHandler(onError.output);
    if (onError?.action === 'CONTINUE') {
      this.write(onError.output, failed);
      setOneOf(ended, [succeeded.names, failed.names]);
    } else {
      for (const [name, write] of succeeded.names.writes) ended.set(name, write);
      if (retried)
        for (const name of fallbackKeys) ended.set(name, { certainty: [], step: step.name });
    }
    for (const [name, write] of ended.writes) {
      const certainty = write.certainty === true && guards.length === 1 ? guards : [];
      outer.names.set(name, guards.length === 0 ? write : { ...write, certainty });
    }
  }

  /** A block's handler may read what the block had set before it failed. */
  private handler(step: StepDefinition, at: DefinitionPath, failed: Spot, inner: Names): void {
    const carried = isLeaf(step)
      ? failed.carried
      : new Set([...failed.carried, ...inner.writes.keys()]);
    this.reads.mapping(
      step.onError?.output,
      [...at, 'output'],
      { ...failed, carried },
      ERROR_NAMES,
    );
  }

  /** The flow's handler serves every leaf, so it may read whatever any step sets. */
  private defaultHandler(output: Mapping): void {
    const { definition } = this.checking;
    const carried = new Set(settersOf(definition.steps, definition).keys());
    this.defaultHandlerRead = true;
    const spot = { names: new Names(), step: undefined, carried };
    this.reads.mapping(output, ['onError', 'output'], spot, ERROR_NAMES);
  }

  private contents(step: StepDefinition, at: DefinitionPath, spot: Spot): void {
    if ('module' in step) this.call(step, at, spot);
    else if ('flow' in step) this.subFlow(step, at, spot);
    else if ('steps' in step) this.steps(step.steps, [...at, 'steps'], spot);
    else if ('parallel' in step) this.parallel(step, at, spot);
    else if ('forEach' in step) this.forEach(step, at, spot);
    else if ('sleep' in step) {
      const { millis, until } = step.sleep;
      if (millis !== undefined) this.placeholder(millis, [...at, 'sleep', 'millis'], spot);
      else if (readInstant(until) === undefined)
        this.placeholder(until, [...at, 'sleep', 'until'], spot);
    } else if ('waitFor' in step) {
      this.reads.value(step.waitFor.key, [...at, 'waitFor', 'key'], spot);
      this.output(step.output, at, spot, {
        label: `the signal ${quote(step.waitFor.signal)}`,
        shape: undefined,
      });
    } else if ('switch' in step) {
      this.placeholder(
        step.switch.value,
        [...at, 'switch', 'value'],
        spot,
        'null' in step.switch.cases,
      );
      const cases = childLists(step).map(([keys, steps]) => {
        const names = spot.names.layer();
        this.steps(steps, [...at, ...keys], { ...spot, names });
        return names;
      });
      setOneOf(spot.names, cases);
    } else {
      const { steps, while: condition } = step.repeat;
      const inLoop = [...settersOf(steps, this.checking.definition)].filter(
        ([, { inItem }]) => !inItem,
      );
      const carried = new Set([...spot.carried, ...inLoop.map(([name]) => name)]);
      this.steps(steps, [...at, 'repeat', 'steps'], { ...spot, carried });
      this.placeholder(condition, [...at, 'repeat', 'while'], spot, true);
    }
  }

  private call(step: CallStep, at: DefinitionPath, spot: Spot): void {
    const source = this.invocation(step, at);
    this.reads.mapping(step.input, [...at, 'input'], spot);
    this.output(step.output, at, spot, source);
    const { compensate } = step;
    if (!compensate) return;
    const inputAt = [...at, 'compensate', 'input'];
    this.invocation(compensate, [...at, 'compensate']);
    // It reads the call's raw output first, so without a contract any name may be right.
    if (source.shape) this.reads.mapping(compensate.input, inputAt, spot, source.shape);
    else this.reads.output(compensate.input, inputAt, { ...spot, carried: new Set() }, source);
  }

  private invocation({ module, operation, input }: Invocation, at: DefinitionPath): Source {
    const contract = this.checking.catalog?.get(module)?.get(operation);
    const label = `${module}.${operation}`;
    const takes = shapeOfContract(contract?.input, 'input');
    if (takes) checkCallInputs(this.checking, input, at, { label, takes, enforced: true });
    return { label, shape: shapeOfContract(contract?.output, 'output') };
  }

  private subFlow(step: SubFlowStep, at: DefinitionPath, spot: Spot): void {
    const label = `The flow ${quote(step.flow)}`;
    const callee = this.checking.subFlow(step.flow);
    if (callee) {
      const { inputSchema } = callee.definition;
      // Without a schema, what it reads is known, but not what else it may be given.
      const takes = inputSchema
        ? { ...shapeOfJsonSchema(inputSchema), closed: true }
        : { ...exactShape([...callee.needs]), allows: () => true };
      checkCallInputs(this.checking, step.input, at, { label, takes, enforced: !!inputSchema });
    }
    this.reads.mapping(step.input, [...at, 'input'], spot);
    const shape = callee && exactShape(Object.keys(callee.definition.output ?? {}));
    this.output(step.output, at, spot, { label, shape });
  }

  private parallel({ parallel }: ParallelStep, at: DefinitionPath, spot: Spot): void {
    const merged = spot.names.layer();
    for (const [index, branch] of parallel.entries()) {
      const names = spot.names.layer();
      const branchAt = [...at, 'parallel', index];
      this.step(branch, branchAt, { ...spot, names });
      for (const [name, write] of names.writes) {
        const other = merged.writes.get(name);
        const [mine, theirs] = [write.certainty, other?.certainty];
        const exclusive =
          mine !== true &&
          theirs !== true &&
          mine.some((guard) => theirs?.includes(opposite(guard)));
        merged.set(name, write);
        if (!other || exclusive) continue;
        this.checking.report({
          severity: 'warning',
          code: 'branch-conflict',
          message: `Steps ${quote(other.step)} and ${quote(write.step)} write ${quote(name)} in different branches, so the first value is lost`,
          suggestion: 'Give each branch its own key.',
          at: writePlace(branch, branchAt, write.step, name),
          inKey: true,
        });
      }
    }
    for (const [name, write] of merged.writes) spot.names.set(name, write);
  }

  private forEach({ name, forEach }: ForEachStep, at: DefinitionPath, spot: Spot): void {
    const { items, as = 'item', indexAs, steps, collect } = forEach;
    this.placeholder(items, [...at, 'forEach', 'items'], spot);
    const item = { ...spot, names: spot.names.layer() };
    for (const key of [as, indexAs ?? as]) item.names.set(key, { certainty: true, step: name });
    this.steps(steps, [...at, 'forEach', 'steps'], item);
    this.reads.mapping(collect, [...at, 'forEach', 'collect'], item);
    this.write(collect, spot);
  }

  private output(
    output: Mapping | undefined,
    at: DefinitionPath,
    spot: Spot,
    source: Source,
  ): void {
    this.reads.output(output, [...at, 'output'], spot, source);
    this.write(output, spot);
  }

  private write(mapping: Mapping | undefined, { names, step = '' }: Spot): void {
    for (const name of Object.keys(mapping ?? {})) names.set(name, { certainty: true, step });
  }

  /** For keys where plain text can only be a placeholder that lost its `${…}`. */
  private placeholder(value: unknown, at: DefinitionPath, spot: Spot, nullIsMeant = false): void {
    if (this.reads.value(value, at, spot, nullIsMeant) !== 0 || typeof value !== 'string') return;
    const time = at.at(-1) === 'until' ? ', or an ISO 8601 time with a zone' : '';
    this.checking.report({
      severity: 'error',
      code: 'not-a-placeholder',
      message: `${String(at.at(-1))} must be a placeholder${time}, but is the text ${quote(value)}`,
      suggestion: /^[\p{L}_][\p{L}\d_.-]*$/u.test(value)
        ? `Did you mean "\${${value}}"?`
        : 'There are no expressions: let a step work the value out, and name its output here.',
      at,
    });
  }
}
