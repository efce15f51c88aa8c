import { isAlias, isCollection, isScalar, parseDocument, visit } from 'yaml';
import { MASKED, Scrubber, type CompiledFlow, type Plan } from '../../core/src/internal.js';
import type { DataRecord, FlowDefinition } from '../../core/src/index.js';
import {
  isHeaderCredential,
  isRecord,
  type DefinitionPath,
  type Mask,
} from '../../core/src/internal.js';
import { maskCredentials } from '../../runtime/src/internal.js';
import { findCredentials } from '../../analysis/src/internal.js';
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

function isInHeader(keys: DefinitionPath, value: string): boolean {
  const amongHeaders = String(keys.at(-2)).toLowerCase() === 'headers';
  return !value.includes('${') && isHeaderCredential(String(keys.at(-1)), value, amongHeaders);
}

const cache = new WeakMap<Plan, SecretLiterals>();

/** The secrets that are written into a flow and its sub-flows. */
export class SecretLiterals {
  readonly tree: FlowTree;
  /** What is scrubbed from the flow's own text. */
  private readonly values = new Scrubber();
  /** What is scrubbed from its runs too. Of other literals, a run scrubs those that it has held. */
  private readonly credentials = new Scrubber();
  private readonly literals = new Map<CompiledFlow, Literal[]>();

  static of(plan: Plan): SecretLiterals {
    if (!cache.has(plan)) cache.set(plan, new SecretLiterals(plan));
    return cache.get(plan)!;
  }

  private constructor(private readonly plan: Plan) {
    const mask = plan.createMask?.();
    const subFlows = [...plan.subFlows.values()];
    for (const each of [plan.root, ...subFlows]) {
      this.literals.set(each, [...this.find(each, mask)]);
    }
    this.tree = {
      definition: this.maskDefinition(plan.root),
      subFlows: Object.fromEntries(subFlows.map((each) => [each.name, this.maskDefinition(each)])),
    };
  }

  scrubCredentials(text: string): string {
    return this.credentials.scrub(text);
  }

  /** Masks the YAML or JSON text of the root flow. Each line keeps its number. */
  maskSource(text: string): string {
    const document = parseDocument(text, { intAsBigInt: true });
    const ranges = new Map<number, number>();
    const notLocated: string[] = [];
    const resolve = (node: unknown) => (isAlias(node) ? node.resolve(document) : node);
    for (const { at, value } of this.literals.get(this.plan.root)!) {
      let node: unknown = document.contents;
      for (const key of at) node = isCollection(node) ? resolve(node.get(key, true)) : undefined;
      if (isScalar(node) && node.range) ranges.set(node.range[0], node.range[1]);
      else if (value !== '') notLocated.push(value);
    }
    // Escapes and folded lines can spell a secret in a way that no search of the text finds.
    visit(document, {
      Scalar: (_key, { value, range, source }) => {
        if (!range || typeof value !== 'string' || source === text.slice(range[0], range[1]))
          return;
        if (this.maskText(value) !== value) ranges.set(range[0], range[1]);
      },
    });

    let masked = text;
    for (const [start, end] of [...ranges].sort(([one], [other]) => other - one)) {
      const lineEnds = masked.slice(start, end).replaceAll(/[^\n]/g, '');
      masked = `${masked.slice(0, start)}'${MASKED}'${lineEnds}${masked.slice(end)}`;
    }
    for (const value of notLocated) masked = masked.replaceAll(value, MASKED);
    return this.maskText(masked);
  }

  maskText(text: string): string {
    return maskCredentials(this.values.scrub(text));
  }

  private maskDefinition(flow: CompiledFlow): FlowDefinition {
    const secret = new Set(this.literals.get(flow)!.map(({ at }) => JSON.stringify(at)));
    return mapLeaves(flow.definition, [], (leaf, at) => {
      if (secret.has(JSON.stringify(at))) return MASKED;
      if (typeof leaf === 'bigint') return String(leaf);
      return typeof leaf === 'string' ? this.maskText(leaf) : leaf;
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
        const sensitiveKeys = keys.filter((key) => typeof key === 'string' && mask?.hides(key));
        const isCredential =
          credentials.has(JSON.stringify([...at, ...keys])) || isInHeader(keys, value);
        if (!isCredential && (!isData || sensitiveKeys.length === 0 || PLACEHOLDER.test(value)))
          continue;
        // The value is masked here in any case, but in other text only if the mask takes it for a
        // secret: a key that only receives secrets at run time may hold an ordinary word.
        for (const key of sensitiveKeys) mask?.collectSecrets({ [key]: value });
        // The choices of an `enum` are ordinary words wherever else they occur.
        const isChoice = at[0] === 'inputSchema' && keys.at(-2) === 'enum';
        if (isCredential || (!isChoice && mask?.scrub(value) !== value)) this.values.add(value);
        if (isCredential) this.credentials.add(value);
        // `forEach.items` is compiled as `{ [as]: items }`, and the definition has no such key.
        const written = at.at(-1) === 'items' ? keys.slice(1) : keys;
        yield { at: [...at, ...written], value };
      }
    }
  }
}
