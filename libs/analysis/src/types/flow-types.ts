import { DefaultStepEvaluator, PathStepEvaluator } from '../../../core/src/index.js';
import type { FlowDefinition, Mapping, StepDefinition } from '../../../core/src/index.js';
import type { StepEvaluator } from '../../../core/src/index.js';
import { childLists, isLeaf, isRecord } from '../../../core/src/internal.js';
import { settersOf } from '../verifier/setters.js';
import { jsonSchemaOf } from '../verifier/shape.js';
import type { VerifierEnvironment } from '../verifier/verify-definitions.js';
import { childOf, NULL, plain, recordOf, typeOfSchema, union, UNKNOWN } from './value-type.js';
import type { Type } from './value-type.js';

/** The names that steps have set at one point of a flow. Any other comes from the input. */
type Names = ReadonlyMap<string, Type>;

export interface TypeEnvironment extends VerifierEnvironment {
  outputOf(flowName: string): Type;
}

/** Follows types from the input schema and the contracts, along every path, to a flow's output. */
export class OutputTyper {
  private readonly input: Type;
  private readonly evaluator: StepEvaluator | undefined;

  constructor(
    private readonly flow: FlowDefinition,
    private readonly environment: TypeEnvironment,
  ) {
    const flat = new DefaultStepEvaluator();
    const named = { flat, path: new PathStepEvaluator(), ...environment.evaluators };
    const evaluator = flow.evaluator
      ? new Map<string, StepEvaluator>(Object.entries(named)).get(flow.evaluator)
      : (environment.evaluator ?? flat);
    // Any other evaluator, even a subclass, may make anything of a value.
    const known = [DefaultStepEvaluator, PathStepEvaluator].some(
      (type) => evaluator?.constructor === type,
    );
    this.evaluator = known ? evaluator : undefined;
    this.input = flow.inputSchema ? typeOfSchema(flow.inputSchema) : UNKNOWN;
  }

  output(): Type {
    return recordOf(this.mapping(this.flow.output, this.steps(this.flow.steps, new Map())));
  }

  private steps(steps: readonly StepDefinition[], names: Names): Names {
    return steps.reduce((before, step) => this.step(step, before), names);
  }

  private step(step: StepDefinition, before: Names): Names {
    const onError = step.onError ?? (isLeaf(step) ? this.flow.onError : undefined);
    const handled = (): Names => {
      const failed = isLeaf(step) ? before : this.forget([step], before);
      const errorNames = ['errorKind', 'errorMessage', 'errorCode'];
      const visible = new Map([...failed, ...errorNames.map((name) => [name, UNKNOWN] as const)]);
      return new Map([...failed, ...this.mapping(onError?.output, visible)]);
    };
    const start = onError?.action === 'RETRY' ? this.either([before, handled()]) : before;
    const ends = [this.contents(step, start)];
    if (onError?.action === 'CONTINUE') ends.push(handled());
    if (step.when !== undefined || step.unless !== undefined) ends.push(before);
    return this.either(ends);
  }

  private contents(step: StepDefinition, names: Names): Names {
    const writing = (output: Mapping | undefined, raw: Type) =>
      new Map([...names, ...this.mapping(output, names, raw)]);
    if ('module' in step) {
      const contract = this.environment.catalog?.get(step.module)?.get(step.operation)?.output;
      const schema = contract && jsonSchemaOf(contract, 'output');
      return writing(step.output, schema ? typeOfSchema(schema) : UNKNOWN);
    }
    if ('flow' in step) return writing(step.output, this.environment.outputOf(step.flow));
    if ('waitFor' in step) return writing(step.output, UNKNOWN);
    if ('sleep' in step) return names;
    if ('steps' in step) return this.steps(step.steps, names);
    if ('repeat' in step) return this.steps(step.repeat.steps, this.forget([step], names));
    if ('switch' in step) {
      return this.either(childLists(step).map(([, steps]) => this.steps(steps, names)));
    }
    if ('parallel' in step) {
      const merged = new Map<string, Type>();
      for (const branch of step.parallel) {
        for (const [name, type] of this.step(branch, names)) {
          if (type !== names.get(name)) merged.set(name, union(merged.get(name) ?? type, type));
        }
      }
      return new Map([...names, ...merged]);
    }
    const { items, as = 'item', indexAs, steps, collect } = step.forEach;
    const list = this.value(items, names);
    const inItem = new Map(names).set(as, list.kind === 'list' ? list.item : UNKNOWN);
    if (indexAs !== undefined) inItem.set(indexAs, plain('number'));
    const collected = this.mapping(collect, this.steps(steps, inItem));
    const lists = collected.map(([name, item]): [string, Type] => [name, { kind: 'list', item }]);
    return new Map([...names, ...lists]);
  }

  /** For a point at which any of these steps may have run, any number of times. */
  private forget(steps: readonly StepDefinition[], names: Names): Names {
    const set = [...settersOf(steps, this.flow).keys()];
    return new Map([...names, ...set.map((name) => [name, UNKNOWN] as const)]);
  }

  private either(paths: readonly Names[]): Names {
    if (paths.length === 1) return paths[0]!;
    const keys = new Set(paths.flatMap((names) => [...names.keys()]));
    const typeOf = (key: string) => union(...paths.map((names) => this.read(key, names)));
    return new Map(Array.from(keys, (key) => [key, typeOf(key)]));
  }

  private read(name: string, names: Names): Type {
    const { input } = this;
    // A name that the schema does not declare is taken to be absent from the input.
    const isAbsent = input.kind === 'record' && !input.other && !input.fields.has(name);
    return names.get(name) ?? (isAbsent ? NULL : childOf(input, name));
  }

  private mapping(mapping: Mapping | undefined, names: Names, raw?: Type): [string, Type][] {
    return Object.entries(mapping ?? {}).map(([key, each]) => [key, this.value(each, names, raw)]);
  }

  private value(value: unknown, names: Names, raw?: Type, nested = false): Type {
    const { evaluator } = this;
    if (!evaluator) return UNKNOWN;
    const inner = (part: unknown) => this.value(part, names, raw, true);
    if (value === null) return NULL;
    if (Array.isArray(value)) return { kind: 'list', item: union(...value.map(inner)) };
    if (isRecord(value)) {
      return recordOf(Object.entries(value).map(([key, part]) => [key, inner(part)]));
    }
    if (typeof value === 'object') return UNKNOWN;
    const isWhole = typeof value === 'string' && /^\$\{[^}]*\}$/.test(value);
    const isFilled = isWhole && (!nested || evaluator instanceof PathStepEvaluator);
    const [reference] = isFilled ? evaluator.references!(value, raw ? 'output' : 'input') : [];
    if (!reference) return plain(typeof value);
    const { name, path, from } = reference;
    const inContext = from === 'output' ? NULL : this.read(name, names);
    const first = raw && from !== 'context' ? childOf(raw, name, inContext) : inContext;
    return path.reduce((type: Type, key) => childOf(type, key), first);
  }
}
