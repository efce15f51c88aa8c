import type { DataRecord } from '../../../core/src/index.js';
import { isRecord, type DefinitionPath } from '../../../core/src/internal.js';

/** Keywords whose value is a schema or a list of schemas. */
const HOLDS_SCHEMAS = new Set([
  'allOf',
  'anyOf',
  'oneOf',
  'not',
  'if',
  'then',
  'else',
  'contentSchema',
  'items',
  'prefixItems',
  'additionalItems',
  'unevaluatedItems',
  'contains',
  'additionalProperties',
  'unevaluatedProperties',
  'propertyNames',
]);
/** Keywords whose value is a map from names to schemas. */
const NAMES_SCHEMAS = new Set([
  'properties',
  'patternProperties',
  'dependentSchemas',
  'dependencies',
  '$defs',
  'definitions',
]);

/** The base for relative URIs in a schema that has no `$id`. */
const ROOT_URI = 'schema:/root';

/** The keys in a JSON Pointer, such as the `instancePath` of an error. */
export const pointerKeys = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));

export interface Subschema {
  readonly schema: unknown;
  /** From the root schema. */
  readonly at: DefinitionPath;
  /** The URI of the nearest schema with an `$id`, against which references are resolved. */
  readonly base: string;
}

function resolveUri(uri: unknown, base: string): [resource: string, fragment: string] | undefined {
  if (typeof uri !== 'string') return undefined;
  try {
    const { href, hash } = new URL(uri || '#', base);
    return [href.split('#')[0]!, decodeURIComponent(hash.slice(1))];
  } catch {
    return undefined;
  }
}

/** The schemas inside a JSON Schema, and where their references lead. It fetches nothing. */
export class Subschemas {
  /** The root included. Boolean schemas are left out. */
  readonly all = new Map<DataRecord, Subschema>();
  readonly #byUri = new Map<string, Subschema>();
  readonly #idKeyword: string;

  private constructor(private readonly root: DataRecord) {
    this.#idKeyword = String(root.$schema).includes('draft-04') ? 'id' : '$id';
    this.#add({ schema: root, at: [], base: ROOT_URI });
    // A pointer may also lead beneath a key that is no keyword, as in `#/components/order`.
    for (const schema of this.all.keys()) {
      const target = this.resolve(schema, schema.$ref);
      if (target) this.#add(target);
    }
  }

  static readonly #known = new WeakMap<DataRecord, Subschemas>();

  static of(root: DataRecord): Subschemas {
    if (!this.#known.has(root)) this.#known.set(root, new Subschemas(root));
    return this.#known.get(root)!;
  }

  /** Where a reference that is written in `from` leads, if that is inside the root schema. */
  resolve(from: DataRecord, ref: unknown): Subschema | undefined {
    const uri = resolveUri(ref, this.all.get(from)?.base ?? ROOT_URI);
    if (!uri) return undefined;
    const [resource, fragment] = uri;
    if (!fragment.startsWith('/')) return this.#byUri.get(`${resource}#${fragment}`);
    const start = this.#byUri.get(`${resource}#`);
    // Ajv reads `#/` as `#`.
    if (!start || fragment === '/') return start;
    const keys = pointerKeys(fragment);
    let { schema } = start;
    for (const key of keys) {
      if (!Object.hasOwn(Object(schema) as object, key)) return undefined;
      schema = (schema as DataRecord)[key];
    }
    return { schema, at: [...start.at, ...keys], base: start.base };
  }

  /** Where the `$dynamicRef` of `from` leads, if that does not depend on the way to `from`. */
  resolveDynamic(from: DataRecord): Subschema | undefined {
    const target = this.resolve(from, from.$dynamicRef);
    const anchor = String(from.$dynamicRef).split('#')[1];
    const hasAnchor = (schema: unknown) => isRecord(schema) && schema.$dynamicAnchor === anchor;
    if (anchor === undefined || !hasAnchor(target?.schema)) return target;
    // The outermost anchor of the name wins, and every way starts at the root.
    const outermost = this.resolve(this.root, `#${anchor}`);
    if (hasAnchor(outermost?.schema)) return outermost;
    return [...this.all.keys()].filter(hasAnchor).length === 1 ? target : undefined;
  }

  #add({ schema, at, base: outerBase }: Subschema): void {
    if (!isRecord(schema) || this.all.has(schema)) return;
    // Before draft 2019-09, an anchor is written as the fragment of an id.
    const [base, idFragment] = resolveUri(schema[this.#idKeyword], outerBase) ?? [outerBase, ''];
    const subschema = { schema, at, base };
    this.all.set(schema, subschema);
    for (const anchor of ['', idFragment, schema.$anchor, schema.$dynamicAnchor]) {
      if (typeof anchor === 'string' && !this.#byUri.has(`${base}#${anchor}`))
        this.#byUri.set(`${base}#${anchor}`, subschema);
    }
    for (const [keyword, value] of Object.entries(schema)) {
      const add = (child: unknown, ...keys: DefinitionPath) =>
        this.#add({ schema: child, at: [...at, keyword, ...keys], base });
      if (NAMES_SCHEMAS.has(keyword) && isRecord(value)) {
        for (const [name, child] of Object.entries(value)) add(child, name);
      } else if (HOLDS_SCHEMAS.has(keyword)) {
        if (Array.isArray(value)) value.forEach((child, index) => add(child, index));
        else add(value);
      }
    }
  }
}
