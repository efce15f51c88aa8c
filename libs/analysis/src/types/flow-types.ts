import { DefaultStepEvaluator, PathStepEvaluator } from '../../../core/src/index.js';
import type { StepEvaluator } from '../../../core/src/index.js';
import { isRecord } from '../../../core/src/internal.js';
import type { CompiledFlow, MappingSite, NodeOf, StepNode } from '../../../core/src/internal.js';
import type { ModuleCatalog } from '../../../runtime/src/internal.js';
import { ERROR_NAMES } from '../error-names.js';
import { jsonSchemaOf } from '../verifier/record-shape.js';
import { writersOf } from '../verifier/writers.js';
import { childOf, NULL, recordOf, scalar, typeOfSchema, union, UNKNOWN } from './value-type.js';
import type { InferredType } from './value-type.js';

/** The type of each name that steps have set at one point of a flow. Others come from the input. */
type ContextTypes = ReadonlyMap<string, InferredType>;

export interface TypeEnvironment {
  readonly catalog: ModuleCatalog | undefined;
  outputOf(subFlow: CompiledFlow): InferredType;
}

const withUnknown = (context: ContextTypes, names: Iterable<string>): ContextTypes =>
  new Map([...context, ...Array.from(names, (name) => [name, UNKNOWN] as const)]);

/** For a point at which any step inside this one may have run, any number of times. */
const forgetWrites = (node: StepNode, context: ContextTypes): ContextTypes =>
  withUnknown(context, writersOf([node]).keys());

/** Follows types from the input schema and the contracts, along every path, to a flow's output. */
export class TypeInference {
  private readonly input: InferredType;
  /** Only a built-in one. Any other, even a subclass, may turn a value into anything. */
  private readonly evaluator: StepEvaluator | undefined;

  constructor(
    private readonly flow: CompiledFlow,
    private readonly environment: TypeEnvironment,
  ) {
    const { evaluator, definition } = flow;
    const isBuiltIn = [DefaultStepEvaluator, PathStepEvaluator].some(
      (type) => evaluator.constructor === type,
    );
    this.evaluator = isBuiltIn ? evaluator : undefined;
    this.input = definition.inputSchema ? typeOfSchema(definition.inputSchema) : UNKNOWN;
  }

  output(): InferredType {
    return recordOf(this.mapping(this.flow.output, this.steps(this.flow.steps, new Map())));
  }

  private steps(steps: readonly StepNode[], context: ContextTypes): ContextTypes {
    return steps.reduce((before, node) => this.step(node, before), context);
  }

  private step(node: StepNode, before: ContextTypes): ContextTypes {
    const { onError } = node;
    const afterHandler = (): ContextTypes => {
      const failed = node.isLeaf ? before : forgetWrites(node, before);
      return new Map([
        ...failed,
        ...this.mapping(onError?.output, withUnknown(failed, ERROR_NAMES)),
      ]);
    };
    const start = onError?.action === 'RETRY' ? this.either([before, afterHandler()]) : before;
    const ends = [this.body(node, start)];
    if (onError?.action === 'CONTINUE') ends.push(afterHandler());
    if (node.when || node.unless) ends.push(before);
    return this.either(ends);
  }

  private body(node: StepNode, context: ContextTypes): ContextTypes {
    const withOutput = (output: MappingSite | undefined, raw: InferredType) =>
      new Map([...context, ...this.mapping(output, context, raw)]);
    switch (node.kind) {
      case 'call': {
        const contract = this.environment.catalog?.get(node.module)?.get(node.operation)?.output;
        const schema = contract && jsonSchemaOf(contract, 'output');
        return withOutput(node.output, schema ? typeOfSchema(schema) : UNKNOWN);
      }
      case 'sleep':
        return context;
      case 'waitFor':
        return withOutput(node.output, UNKNOWN);
      case 'subFlow': {
        const callee = node.target();
        return withOutput(node.output, callee ? this.environment.outputOf(callee) : UNKNOWN);
      }
      case 'group':
        return this.steps(node.steps, context);
      case 'switch':
        return this.either(node.children.map(({ steps }) => this.steps(steps, context)));
      case 'repeat':
        return this.steps(node.steps, forgetWrites(node, context));
      case 'parallel':
        return this.parallel(node, context);
      case 'forEach':
        return this.forEach(node, context);
      default:
        return node satisfies never;
    }
  }

  private parallel({ branches }: NodeOf<'parallel'>, context: ContextTypes): ContextTypes {
    const merged = new Map<string, InferredType>();
    for (const branch of branches) {
      for (const [name, type] of this.step(branch, context)) {
        if (type !== context.get(name)) merged.set(name, union(merged.get(name) ?? type, type));
      }
    }
    return new Map([...context, ...merged]);
  }

  private forEach(node: NodeOf<'forEach'>, context: ContextTypes): ContextTypes {
    const { items, as, indexAs, steps, collect } = node;
    const list = this.value(items.written, context);
    const inItem = new Map(context).set(as, list.kind === 'list' ? list.item : UNKNOWN);
    if (indexAs !== undefined) inItem.set(indexAs, scalar('number'));
    const collected = this.mapping(collect, this.steps(steps, inItem));
    const lists = collected.map(([name, item]): [string, InferredType] => [
      name,
      { kind: 'list', item },
    ]);
    return new Map([...context, ...lists]);
  }

  /** Where these paths meet, a name has any of the types that it had on them. */
  private either(paths: readonly ContextTypes[]): ContextTypes {
    if (paths.length === 1) return paths[0]!;
    const keys = new Set(paths.flatMap((context) => [...context.keys()]));
    const typeOf = (key: string) => union(...paths.map((context) => this.read(key, context)));
    return new Map(Array.from(keys, (key) => [key, typeOf(key)]));
  }

  private read(name: string, context: ContextTypes): InferredType {
    const { input } = this;
    // A name that the schema does not declare is taken to be absent from the input.
    const isAbsent = input.kind === 'record' && !input.additional && !input.fields.has(name);
    return context.get(name) ?? (isAbsent ? NULL : childOf(input, name));
  }

  private mapping(
    site: MappingSite | undefined,
    context: ContextTypes,
    raw?: InferredType,
  ): [string, InferredType][] {
    return Object.entries(site?.mapping ?? {}).map(([key, each]) => [
      key,
      this.value(each, context, raw),
    ]);
  }

  /** `raw` is the step's raw output, which an `output` mapping reads. */
  private value(
    value: unknown,
    context: ContextTypes,
    raw?: InferredType,
    nested = false,
  ): InferredType {
    const { evaluator } = this;
    if (!evaluator) return UNKNOWN;
    const inner = (part: unknown) => this.value(part, context, raw, true);
    if (value === null) return NULL;
    if (Array.isArray(value)) return { kind: 'list', item: union(...value.map(inner)) };
    if (isRecord(value)) {
      return recordOf(Object.entries(value).map(([key, part]) => [key, inner(part)]));
    }
    if (typeof value === 'object') return UNKNOWN;
    const isWhole = typeof value === 'string' && /^\$\{[^}]*\}$/.test(value);
    const isFilled = isWhole && (!nested || evaluator instanceof PathStepEvaluator);
    const [reference] = isFilled ? evaluator.references!(value, raw ? 'output' : 'input') : [];
    if (!reference) return scalar(typeof value);
    const { name, path, from } = reference;
    const inContext = from === 'output' ? NULL : this.read(name, context);
    const first = raw && from !== 'context' ? childOf(raw, name, inContext) : inContext;
    return path.reduce((type: InferredType, key) => childOf(type, key), first);
  }
}
