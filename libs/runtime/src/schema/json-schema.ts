import { Ajv, type Options, type ValidateFunction } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { DataRecord } from '../../../core/src/index.js';
import { describeValue } from '../../../core/src/internal.js';
import { COMMON_SUBSET } from './common-subset.js';
import { MULTIPLE_OF } from './multiple-of.js';
import { normalizeSchema } from './normalize.js';

// The one place that sets up Ajv. Every JSON Schema of the package is compiled here.

/** A pattern is read as Unicode, unless it is valid only without that flag, as `\-` is. */
export function toRegExp(source: string): RegExp {
  try {
    return new RegExp(source, 'u');
  } catch {
    return new RegExp(source);
  }
}

const OPTIONS: Options = {
  allErrors: true,
  ownProperties: true,
  verbose: true,
  logger: false,
  validateSchema: false,
  code: { regExp: Object.assign((source: string) => toRegExp(source), { code: 'toRegExp' }) },
  // These refuse schemas that are valid. keyword-findings.ts reports what is misspelt.
  strictSchema: false,
  strictTypes: false,
  strictTuples: false,
};

/** By the path of `$schema`. Draft-07 only adds to draft-06, and to draft-04 once normalized. */
const DRAFTS = new Map<string, typeof Ajv>([
  ['', Ajv2020],
  ['draft/2020-12/', Ajv2020],
  ['draft/2019-09/', Ajv2019],
  ['draft-07/', Ajv],
  ['draft-06/', Ajv],
  ['draft-04/', Ajv],
]);

function draftOf({ $schema }: DataRecord): typeof Ajv {
  if ($schema === undefined) return Ajv2020;
  const path = /^https?:\/\/json-schema\.org\/(.*)schema#?$/.exec($schema as string)?.[1];
  const draft = path === undefined ? undefined : DRAFTS.get(path);
  if (draft) return draft;
  throw new Error(
    `$schema must be the URI of draft 2020-12, 2019-09, 07, 06 or 04, but is ${describeValue($schema)}`,
  );
}

const createAjv = (Draft: typeof Ajv): Ajv =>
  formats.default(new Draft(OPTIONS)).removeKeyword('multipleOf').addKeyword(MULTIPLE_OF);

const shared = new Map<typeof Ajv, Ajv>();

/** Knows the keywords, formats and meta-schema of this schema's draft. Compile nothing with it. */
export function dialectOf(schema: DataRecord): Ajv {
  const draft = draftOf(schema);
  if (!shared.has(draft)) shared.set(draft, createAjv(draft));
  return shared.get(draft)!;
}

/** Reads the schema as draft 2020-12, unless `$schema` names another. Throws if it is invalid. */
export function compileSchema(schema: DataRecord): ValidateFunction {
  if (schema.$async) throw new Error('$async is not supported');
  const dialect = dialectOf(schema);
  const normalized = normalizeSchema(schema);
  if (!dialect.validateSchema(normalized))
    throw new Error(`schema is invalid: ${dialect.errorsText()}`);
  // An Ajv keeps each schema and id that it has seen, so a shared one would leak them.
  return createAjv(draftOf(schema)).compile(normalized);
}

function isPattern(source: string): boolean {
  try {
    return Boolean(toRegExp(source));
  } catch {
    return false;
  }
}

let inCommonSubset: ValidateFunction | undefined;

/** `true` means that `compileSchema` will accept it, and `false` that only compiling can tell. */
export function isSureToCompile(schema: DataRecord): boolean {
  // Without meta-schemas, whose own compilation is part of the cost that this check avoids.
  inCommonSubset ??= new Ajv({ meta: false, validateSchema: false })
    .addFormat('regex', isPattern)
    .compile(COMMON_SUBSET);
  return inCommonSubset(schema);
}
