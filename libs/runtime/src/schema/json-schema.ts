import { Ajv, type Options, type ValidateFunction } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { DataRecord } from '../../../core/src/index.js';
import { COMMON_SUBSET } from './common-subset.js';

// The one place that sets up Ajv. Every JSON Schema of the package is compiled here.

const OPTIONS: Options = {
  allErrors: true,
  ownProperties: true,
  verbose: true,
  addUsedSchema: false,
  logger: false,
  // A misspelt keyword is still refused; these two only refuse schemas that are valid.
  strictTypes: false,
  strictTuples: false,
};

let draft2020: Ajv | undefined;
let draft7: Ajv | undefined;

/** Reads the schema as draft 2020-12, unless `$schema` names draft-07. Throws if it is invalid. */
export function compileSchema(schema: DataRecord): ValidateFunction {
  if (schema.$async) throw new Error('$async is not supported');
  const ajv = String(schema.$schema).includes('draft-07')
    ? (draft7 ??= formats.default(new Ajv(OPTIONS)))
    : (draft2020 ??= formats.default(new Ajv2020(OPTIONS)));
  try {
    return ajv.compile(schema);
  } finally {
    // Ajv would otherwise keep every schema that it has ever seen.
    ajv.removeSchema(schema);
  }
}

/** The keys in a JSON Pointer, such as the `instancePath` of an error. */
export const pointerKeys = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));

/** Ajv compiles a `pattern` with the `u` flag, which the format in ajv-formats does not use. */
function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source, 'u'));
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
