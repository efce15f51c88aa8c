import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { invalidInput, type InputProblem } from '../../../core/src/internal.js';
import { FlowDefinitionException } from '../../../core/src/index.js';
import type { DataRecord, FlowDefinition } from '../../../core/src/index.js';
import { describeValue, messageOf } from '../../../core/src/internal.js';
import { suggestName } from '../../../platform/src/internal.js';
import type { InputCheck } from '../../../core/src/internal.js';
import { diagnose } from '../parser/source-map.js';
import { declaredKeys } from './declared-keys.js';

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
const MAX_PROBLEMS_IN_MESSAGE = 20;

let current: Ajv | undefined;
let draft7: Ajv | undefined;

function compile(schema: DataRecord): ValidateFunction {
  if (schema.$async) throw new Error('$async is not supported');
  const ajv = String(schema.$schema).includes('draft-07')
    ? (draft7 ??= formats.default(new Ajv(OPTIONS)))
    : (current ??= formats.default(new Ajv2020(OPTIONS)));
  try {
    return ajv.compile(schema);
  } finally {
    // Ajv would otherwise keep every schema that it has ever seen.
    ajv.removeSchema(schema);
  }
}

/** The kind of a value without its content, which may be a secret. */
function kindOf(value: unknown): string {
  if (typeof value === 'string') return 'text';
  return typeof value === 'object' ? describeValue(value) : `a ${typeof value}`;
}

function toProblem({ instancePath, keyword, params, message, data }: ErrorObject): InputProblem {
  const detail = params as DataRecord;
  const keys = instancePath.split('/').slice(1);
  const place = keys.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  const at = (...key: unknown[]) => [...place, ...key].join('.');
  const other = detail.additionalProperty ?? detail.unevaluatedProperty;

  if (keyword === 'required') return { path: at(detail.missingProperty), message: 'is required' };
  if (other !== undefined) return { path: at(other), message: 'is not a declared key' };
  if (keyword === 'type') return { path: at(), message: `${message}, but is ${kindOf(data)}` };
  const allowed = keyword === 'const' ? [detail.allowedValue] : detail.allowedValues;
  if (allowed) return { path: at(), message: `must be one of ${JSON.stringify(allowed)}` };
  return { path: at(), message: message ?? 'is not valid' };
}

function createFinder(schema: DataRecord): (input: DataRecord) => InputProblem[] {
  const validate = compile(schema);
  const { names, patterns, rulesOnOthers } = declaredKeys(schema);
  const isDeclared = (key: string) => names.has(key) || patterns.some((each) => each.test(key));

  return (input) => {
    const found = validate(input) ? [] : (validate.errors ?? []).map(toProblem);
    if (rulesOnOthers) return found;
    const planted = Object.keys(input).filter(
      (key) => input[key] !== undefined && !isDeclared(key),
    );
    if (planted.length === 0) return found;
    const refused = new Set(planted);
    const refusals = planted.map((path, index) => {
      const hint = index < MAX_PROBLEMS_IN_MESSAGE ? ` (${suggestName(path, names)})` : '';
      return { path, message: `is not a declared key${hint}` };
    });
    return [...found.filter(({ path }) => !refused.has(path)), ...refusals];
  };
}

/** The verifier and the engine ask about the same schema, and compiling it is slow. */
const finders = new WeakMap<DataRecord, (input: DataRecord) => InputProblem[]>();

/** Throws a `FlowDefinitionException` when the schema itself is wrong. */
export function compileInputSchema(definition: FlowDefinition): InputCheck {
  let findProblems: (input: DataRecord) => InputProblem[];
  try {
    const { inputSchema = {} } = definition;
    findProblems = finders.get(inputSchema) ?? createFinder(inputSchema);
    finders.set(inputSchema, findProblems);
  } catch (error) {
    const problem = {
      code: 'invalid-schema',
      message: `inputSchema is not a valid JSON Schema: ${messageOf(error)}`,
      suggestion: 'Write JSON Schema 2020-12, or name draft-07 in $schema.',
      at: ['inputSchema'],
      inKey: true,
    };
    throw new FlowDefinitionException([diagnose(definition, problem)]);
  }

  return (input) => {
    const problems = findProblems(input);
    if (problems.length === 0) return;
    const listed = problems
      .slice(0, MAX_PROBLEMS_IN_MESSAGE)
      .map(({ path, message }) => `${path ? JSON.stringify(path) : 'the input'} ${message}`);
    const more = problems.length - listed.length;
    if (more > 0) listed.push(`and ${more} more in details.problems`);
    throw invalidInput(
      `Invalid input for flow "${definition.name}": ${listed.join('; ')}`,
      problems,
    );
  };
}
