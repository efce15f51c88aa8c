import type { ErrorObject } from 'ajv';
import { FlowDefinitionException } from '../../../core/src/index.js';
import type { DataRecord, Diagnostic, FlowDefinition } from '../../../core/src/index.js';
import {
  describeValue,
  invalidInput,
  maskSchemaProblems,
  messageOf,
} from '../../../core/src/internal.js';
import type { InputCheck, InputProblem } from '../../../core/src/internal.js';
import { suggestName } from '../../../platform/src/internal.js';
import { diagnose } from '../parser/source-map.js';
import { declaredKeys } from './declared-keys.js';
import { compileSchema, isSureToCompile } from './json-schema.js';
import { keywordFindings } from './keyword-findings.js';
import { pointerKeys } from './subschemas.js';

const MAX_PROBLEMS_IN_MESSAGE = 20;

type InputValidator = (input: DataRecord) => InputProblem[];

/** The kind of a value without its content, which may be a secret. */
function kindOf(value: unknown): string {
  if (typeof value === 'string') return 'text';
  return typeof value === 'object' ? describeValue(value) : `a ${typeof value}`;
}

function toProblem({ instancePath, keyword, params, message, data }: ErrorObject): InputProblem {
  const detail = params as DataRecord;
  const at = (...key: unknown[]) => [...pointerKeys(instancePath), ...key].join('.');
  const other = detail.additionalProperty ?? detail.unevaluatedProperty;

  if (keyword === 'required') return { path: at(detail.missingProperty), message: 'is required' };
  if (other !== undefined) return { path: at(other), message: 'is not a declared key' };
  if (keyword === 'type') return { path: at(), message: `${message}, but is ${kindOf(data)}` };
  const allowed = keyword === 'const' ? [detail.allowedValue] : detail.allowedValues;
  if (allowed) return { path: at(), message: `must be one of ${JSON.stringify(allowed)}` };
  return { path: at(), message: message ?? 'is not valid' };
}

/** Unlike plain JSON Schema, it refuses undeclared top-level keys unless the schema allows them. */
function createValidator(schema: DataRecord): InputValidator {
  const validate = compileSchema(schema);
  const { names, patterns, allowsOthers } = declaredKeys(schema);
  const isDeclared = (key: string) => names.has(key) || patterns.some((each) => each.test(key));

  return (input) => {
    const found = validate(input) ? [] : (validate.errors ?? []).map(toProblem);
    if (allowsOthers) return found;
    const undeclared = Object.keys(input).filter(
      (key) => input[key] !== undefined && !isDeclared(key),
    );
    if (undeclared.length === 0) return found;
    const refused = new Set(undeclared);
    const refusals = undeclared.map((path, index) => {
      const hint = index < MAX_PROBLEMS_IN_MESSAGE ? ` (${suggestName(path, names)})` : '';
      return { path, message: `is not a declared key${hint}` };
    });
    return [...found.filter(({ path }) => !refused.has(path)), ...refusals];
  };
}

const isError = ({ severity }: Diagnostic) => severity === 'error';

/** The verifier and the engine ask about the same schema, and compiling it is slow. */
const validators = new WeakMap<DataRecord, InputValidator>();

/** The validator is absent if a diagnostic is an error. */
function load(definition: FlowDefinition): {
  diagnostics: Diagnostic[];
  findProblems?: InputValidator;
} {
  try {
    const { inputSchema = {} } = definition;
    const findProblems = validators.get(inputSchema) ?? createValidator(inputSchema);
    validators.set(inputSchema, findProblems);
    const diagnostics = keywordFindings(inputSchema).map(({ severity, ...problem }) =>
      diagnose(definition, problem, severity),
    );
    return diagnostics.some(isError) ? { diagnostics } : { diagnostics, findProblems };
  } catch (error) {
    const problem = {
      code: 'invalid-schema',
      message: `inputSchema is not a valid JSON Schema: ${messageOf(error)}`,
      suggestion: 'Write JSON Schema 2020-12, or name draft-07 in $schema.',
      at: ['inputSchema'],
      inKey: true,
    };
    return { diagnostics: [diagnose(definition, problem)] };
  }
}

/** Throws a `FlowDefinitionException` when the schema itself is wrong. */
export function compileInputSchema(definition: FlowDefinition): InputCheck {
  const { diagnostics, findProblems } = load(definition);
  if (!findProblems) throw new FlowDefinitionException(diagnostics.filter(isError));

  return (input, createMask) => {
    let problems = findProblems(input);
    if (problems.length === 0) return;
    if (createMask) problems = maskSchemaProblems(problems, definition, input, createMask());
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

/**
 * The findings in a flow's `inputSchema` itself. Compiling a schema costs more than all the
 * verifier's other checks together, so one that is sure to compile is left to the first run.
 */
export function checkInputSchema(definition: FlowDefinition): readonly Diagnostic[] {
  const { inputSchema } = definition;
  return !inputSchema || isSureToCompile(inputSchema) ? [] : load(definition).diagnostics;
}
