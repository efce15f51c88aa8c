import type { DataRecord } from '../../../core/src/index.js';
import { isRecord } from '../../../core/src/internal.js';
import { Subschemas, type Subschema } from './subschemas.js';

type Copy = Record<string, unknown>;

const pointerTo = ({ at }: Subschema): string =>
  ['#', ...at.map((key) => String(key).replaceAll('~', '~0').replaceAll('/', '~1'))]
    .map((key, index) => (index === 0 ? key : encodeURIComponent(key)))
    .join('/');

function alsoRequire(schema: Copy, rule: unknown): void {
  const { allOf = [] } = schema;
  if (Array.isArray(allOf)) schema.allOf = [...(allOf as unknown[]), rule];
}

/** Ajv misses some anchors, and overflows the stack on an `$id` beside a `$ref`. Pointers work. */
function usePointers(copy: Copy, schema: DataRecord, subschemas: Subschemas): void {
  const target = subschemas.resolve(schema, schema.$ref);
  if (target) copy.$ref = pointerTo(target);
  else if (typeof schema.$ref === 'string' && !URL.canParse(schema.$ref))
    throw new Error(`the $ref ${JSON.stringify(schema.$ref)} leads to no part of this schema`);
  if (schema.$dynamicRef !== undefined) {
    alsoRequire(copy, { $ref: pointerTo(subschemas.resolveDynamic(schema)!) });
    delete copy.$dynamicRef;
  }
  for (const keyword of ['$id', '$anchor', '$dynamicAnchor']) {
    if (typeof copy[keyword] === 'string') delete copy[keyword];
  }
}

/** In draft-04, `exclusiveMinimum` is a flag beside `minimum`. */
function useNumericBounds(copy: Copy): void {
  for (const [flag, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (copy[flag] === true) copy[flag] = copy[bound];
    else if (copy[flag] === false) delete copy[flag];
  }
}

/** A copy with the same meaning, without the valid forms that Ajv refuses or misreads. */
export function normalizeSchema(root: DataRecord): DataRecord {
  const subschemas = Subschemas.of(root);
  const isDraft4 = String(root.$schema).includes('draft-04');
  // Otherwise a reference is resolved during validation, for which Ajv needs the ids and anchors.
  const isStatic = [...subschemas.all.keys()].every(
    (schema) =>
      schema.$recursiveRef === undefined &&
      (schema.$dynamicRef === undefined || subschemas.resolveDynamic(schema)),
  );

  function normalize(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(normalize);
    if (!isRecord(value)) return value;
    const entries = Object.entries(value).map(([key, part]) => [key, normalize(part)]);
    const copy = Object.fromEntries(entries) as Copy;
    if (!subschemas.all.has(value)) return copy;
    if (isStatic) usePointers(copy, value, subschemas);
    if (isDraft4) useNumericBounds(copy);
    if (Array.isArray(copy.enum) && copy.enum.length === 0) {
      delete copy.enum;
      alsoRequire(copy, false);
    }
    // OpenAPI's `nullable` only ever adds null to a `type`.
    if (copy.type === undefined || copy.nullable === false) delete copy.nullable;
    delete copy.id;
    delete copy.$schema;
    return copy;
  }
  return normalize(root) as DataRecord;
}
