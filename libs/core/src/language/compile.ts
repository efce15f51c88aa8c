import type { StepEvaluator } from '../contracts.js';
import { DefaultStepEvaluator } from '../evaluators/flat.js';
import { isEmpty } from '../values/data.js';
import { EMPTY, seal } from '../values/ownership.js';
import type { DefinitionPath, FlowDefinition, Mapping, OnErrorDefinition } from './definition.js';
import { grammarsOf } from './grammar.js';
import { KINDS, type StepDefinition, type StepNode } from './kinds.js';
import type { CompiledFlow, ErrorHandler, InputCheck, MappingSite } from './node.js';
import type { NodeBase, StepList, ValueSite } from './node.js';
import { childPath, segmentOf } from './paths.js';
import type { PartCompiler } from './step-kind.js';

export interface CompileOptions {
  /** Default: `flat`. */
  readonly evaluator?: StepEvaluator | undefined;
  readonly checkInput?: InputCheck | undefined;
  /** Finds the flows that `flow:` steps name. It is not called until a node's `target` is. */
  readonly subFlow?: (name: string) => CompiledFlow | undefined;
}

/** Turns a definition that `readFlow` has accepted into its tree of nodes. */
export function compile(definition: FlowDefinition, options: CompileOptions = {}): CompiledFlow {
  const { evaluator = new DefaultStepEvaluator(), checkInput, subFlow = () => undefined } = options;
  const flow: FlowScope = { subFlow, onError: undefined };
  const parts = new StepPartCompiler(flow, [], '', -1);
  flow.onError = parts.handler(definition.onError, true);
  const output = definition.output && parts.input(['output'], definition.output);
  const steps = parts.steps(['steps'], definition.steps);
  const nodes = Object.freeze(descendants(steps));
  return Object.freeze({
    name: definition.name,
    definition,
    evaluator,
    checkInput,
    timeoutMillis: definition.timeoutMillis,
    steps,
    nodes,
    onError: flow.onError,
    output,
    mappings: Object.freeze([...nodes.flatMap(({ mappings }) => mappings), ...parts.mappings]),
  });
}

/** These steps and all inside them, in written order. It does not enter sub-flows. */
export function descendants(steps: readonly StepNode[], found: StepNode[] = []): StepNode[] {
  for (const node of steps) {
    found.push(node);
    for (const list of node.children) descendants(list.steps, found);
  }
  return found;
}

/** What the steps of one flow share. */
interface FlowScope {
  readonly subFlow: PartCompiler['subFlow'];
  onError: ErrorHandler | undefined;
}

function compileStep(step: StepDefinition, at: DefinitionPath, parent: StepPartCompiler): StepNode {
  const { flow } = parent;
  const kind = KINDS[grammarsOf(step)[0]!.kind];
  const segment = segmentOf(step.name);
  const parts = new StepPartCompiler(
    flow,
    at,
    childPath(parent.path, { segment }),
    parent.depth + 1,
  );
  const when = step.when === undefined ? undefined : parts.value(['when'], step.when);
  const unless = step.unless === undefined ? undefined : parts.value(['unless'], step.unless);
  const fields = kind.compile(step, parts);
  // The one place that decides which handler applies. A block does not inherit the flow's handler,
  // because each leaf inside it does.
  const onError = parts.handler(step.onError, false) ?? (kind.isLeaf ? flow.onError : undefined);
  const base: NodeBase = {
    name: step.name,
    description: step.description,
    segment,
    path: parts.path,
    at,
    depth: parts.depth,
    isLeaf: kind.isLeaf,
    needsStore: kind.needsStore ?? false,
    when,
    unless,
    onError,
    children: Object.freeze(parts.children),
    mappings: Object.freeze(parts.mappings),
    values: Object.freeze(parts.values),
    writes: Object.freeze([...parts.writes, ...Object.keys(onError?.output?.mapping ?? EMPTY)]),
  };
  return Object.freeze(Object.assign(base, fields));
}

/** Compiles and lists the parts of one step, or of the flow itself. */
class StepPartCompiler implements PartCompiler {
  readonly children: StepList[] = [];
  readonly mappings: MappingSite[] = [];
  readonly values: ValueSite[] = [];
  readonly writes: string[] = [];
  readonly subFlow: PartCompiler['subFlow'];

  constructor(
    readonly flow: FlowScope,
    private readonly at: DefinitionPath,
    readonly path: string,
    readonly depth: number,
  ) {
    this.subFlow = flow.subFlow;
  }

  input(keys: DefinitionPath, mapping: Mapping | undefined): MappingSite {
    return this.mapping(keys, mapping, 'input');
  }

  output(
    keys: DefinitionPath,
    mapping: Mapping | undefined,
    side: MappingSite['side'] = 'output',
  ): MappingSite | undefined {
    if (!mapping || isEmpty(mapping)) return undefined;
    for (const key of Object.keys(mapping)) this.writes.push(key);
    return this.mapping(keys, mapping, side);
  }

  value(keys: DefinitionPath, written: unknown): ValueSite {
    const [key, at, mapping] = [keys.join('.'), [...this.at, ...keys], seal({ value: written })];
    const site = Object.freeze({ key, at, side: 'input', mapping, written } as const);
    this.values.push(site);
    return site;
  }

  steps(keys: DefinitionPath, written: readonly StepDefinition[]): readonly StepNode[] {
    const at = [...this.at, ...keys];
    const steps = written.map((step, index) => compileStep(step, [...at, index], this));
    this.children.push(Object.freeze({ at, steps: Object.freeze(steps) }));
    return steps;
  }

  handler(written: OnErrorDefinition | undefined, inherited: boolean): ErrorHandler | undefined {
    if (!written) return undefined;
    const { action, delayMillis = 0 } = written;
    const output = written.output && this.input(['onError', 'output'], written.output);
    return Object.freeze({ action, delayMillis, output, inherited });
  }

  private mapping(keys: DefinitionPath, written: Mapping | undefined, side: MappingSite['side']) {
    const at = [...this.at, ...keys];
    const site = Object.freeze({ key: keys.join('.'), at, side, mapping: written ?? EMPTY });
    if (written) this.mappings.push(site);
    return site;
  }
}
