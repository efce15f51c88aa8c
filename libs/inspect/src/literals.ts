import { isAlias, isCollection, isScalar, parseDocument, visit } from 'yaml';
import { MASKED, type CompiledFlow, type Plan } from '../../core/src/internal.js';
import type { DataRecord, FlowDefinition } from '../../core/src/index.js';
import { isRecord, type DefinitionPath, type Mask } from '../../core/src/internal.js';
import { maskCredentials } from '../../runtime/src/internal.js';
import { findCredentials } from '../../analysis/src/internal.js';
import { Scrubber } from '../../runtime/src/internal.js';
import type { FlowTree } from './view-types.js';

interface Literal {
  readonly at: DefinitionPath;
  readonly value: string;
}

const PLACEHOLDER = /^\$\{[^{}]*\}$/;
const SCHEMA_VALUES = new Set<unknown>(['default', 'const', 'enum', 'example', 'examples']);

function* leavesIn(value: unknown, at: DefinitionPath = []): Generator<Literal> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* leavesIn(item, [...at, index]);
  } else if (isRecord(value)) {
    for (const [key, part] of Object.entries(value)) yield* leavesIn(part, [...at, key]);
  } else if (['string', 'number', 'bigint'].includes(typeof value)) {
    yield { at, value: String(value as string) };
  }
}

function mapLeaves(
  value: unknown,
  at: DefinitionPath,
  change: (leaf: unknown, at: DefinitionPath) => unknown,
): unknown {
  if (Array.isArray(value))
    return value.map((item, index) => mapLeaves(item, [...at, index], change));
  if (!isRecord(value)) return change(value, at);
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, mapLeaves(part, [...at, key], change)]),
  );
}

const known = new WeakMap<Plan, SecretLiterals>();

/** The secrets that are written into a flow and its sub-flows. */
export class SecretLiterals {
  readonly tree: FlowTree;
  private readonly values = new Scrubber();
  private readonly places = new Map<FlowDefinition, Literal[]>();

  static of(plan: Plan): SecretLiterals {
    if (!known.has(plan)) known.set(plan, new SecretLiterals(plan));
    return known.get(plan)!;
  }

  private constructor(private readonly plan: Plan) {
    const mask = plan.createMask?.();
    const subFlows = [...plan.subFlows.values()].map(({ definition }) => definition);
    for (const flow of [plan.root, ...plan.subFlows.values()]) {
      this.places.set(flow.definition, [...this.find(flow, mask)]);
    }
    this.tree = {
      definition: this.showDefinition(plan.root.definition),
      subFlows: Object.fromEntries(subFlows.map((each) => [each.name, this.showDefinition(each)])),
    };
  }

  scrub(text: string): string {
    return this.values.scrub(text);
  }

  /** The text of the root flow, with each line where it was. */
  showSource(text: string): string {
    const document = parseDocument(text, { intAsBigInt: true });
    const ranges = new Map<number, number>();
    const unplaced: string[] = [];
    const resolve = (node: unknown) => (isAlias(node) ? node.resolve(document) : node);
    for (const { at, value } of this.places.get(this.plan.root.definition)!) {
      let node: unknown = document.contents;
      for (const key of at) node = isCollection(node) ? resolve(node.get(key, true)) : undefined;
      if (isScalar(node) && node.range) ranges.set(node.range[0], node.range[1]);
      else if (value !== '') unplaced.push(value);
    }
    // Escapes and folded lines can spell a secret in a way that no search of the text finds.
    visit(document, {
      Scalar: (_key, { value, range, source }) => {
        if (!range || typeof value !== 'string' || source === text.slice(range[0], range[1]))
          return;
        if (this.showText(value) !== value) ranges.set(range[0], range[1]);
      },
    });

    let shown = text;
    for (const [start, end] of [...ranges].sort(([one], [other]) => other - one)) {
      const lineEnds = shown.slice(start, end).replaceAll(/[^\n]/g, '');
      shown = `${shown.slice(0, start)}'${MASKED}'${lineEnds}${shown.slice(end)}`;
    }
    for (const value of unplaced) shown = shown.replaceAll(value, MASKED);
    return this.showText(shown);
  }

  showText(text: string): string {
    return maskCredentials(this.scrub(text));
  }

  private showDefinition(definition: FlowDefinition): FlowDefinition {
    const secret = new Set(this.places.get(definition)!.map(({ at }) => JSON.stringify(at)));
    return mapLeaves(definition, [], (leaf, at) => {
      if (secret.has(JSON.stringify(at))) return MASKED;
      if (typeof leaf === 'bigint') return String(leaf);
      return typeof leaf === 'string' ? this.showText(leaf) : leaf;
    }) as FlowDefinition;
  }

  private *find(flow: CompiledFlow, mask: Mask | undefined): Generator<Literal> {
    const { definition } = flow;
    const credentials = new Set(findCredentials(flow).map((at) => JSON.stringify(at)));
    const places: { mapping?: DataRecord; at: DefinitionPath }[] = [
      ...flow.mappings,
      { mapping: definition.metadata, at: ['metadata'] },
      { mapping: definition.inputSchema, at: ['inputSchema'] },
    ];
    for (const { mapping, at } of places) {
      for (const { at: keys, value } of leavesIn(mapping)) {
        const isData = at[0] !== 'inputSchema' || keys.some((key) => SCHEMA_VALUES.has(key));
        const hiding = keys.filter((key) => typeof key === 'string' && mask?.hides(key));
        const isCredential = credentials.has(JSON.stringify([...at, ...keys]));
        if (!isCredential && (!isData || hiding.length === 0 || PLACEHOLDER.test(value))) continue;
        // A key that merely receives secrets may hold an ordinary word, which is no secret elsewhere.
        for (const key of hiding) mask?.collectSecrets({ [key]: value });
        if (isCredential || mask?.scrub(value) !== value) this.values.add(value);
        // The mapping of `items` has the item's name as a key that the flow does not have.
        const written = at.at(-1) === 'items' ? keys.slice(1) : keys;
        yield { at: [...at, ...written], value };
      }
    }
  }
}
