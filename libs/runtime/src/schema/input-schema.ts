import { FlowDefinitionException } from '../../../core/src/index.js';
import type { DataRecord, Diagnostic, FlowDefinition } from '../../../core/src/index.js';
import { invalidInput, maskSchemaProblems } from '../../../core/src/internal.js';
import type { InputCheck, InputProblem } from '../../../core/src/internal.js';
import { suggestName } from '../../../platform/src/internal.js';
import { declaredKeys } from './declared-keys.js';
import { compileSchema, isSureToCompile } from './json-schema.js';
import { diagnoseSchema, isError } from './schema-diagnostics.js';
import { listProblems, MAX_PROBLEMS_IN_MESSAGE, toProblem } from './schema-problems.js';

type InputValidator = (input: DataRecord) => InputProblem[];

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

/** The verifier and the engine ask about the same schema, and compiling it is slow. */
const validators = new WeakMap<DataRecord, InputValidator>();

function validatorOf(schema: DataRecord): InputValidator {
  if (!validators.has(schema)) validators.set(schema, createValidator(schema));
  return validators.get(schema)!;
}

/** Throws a `FlowDefinitionException` when the schema itself is wrong. */
export function compileInputSchema(definition: FlowDefinition): InputCheck {
  const { name, inputSchema = {} } = definition;
  const errors = diagnoseSchema(definition, ['inputSchema'], inputSchema, validatorOf).filter(
    isError,
  );
  if (errors.length > 0) throw new FlowDefinitionException(errors);
  const findProblems = validatorOf(inputSchema);

  return (input, createMask) => {
    let problems = findProblems(input);
    if (problems.length === 0) return;
    if (createMask) problems = maskSchemaProblems(problems, inputSchema, input, createMask());
    throw invalidInput(
      `Invalid input for flow "${name}": ${listProblems(problems, 'the input')}`,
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
  if (!inputSchema || isSureToCompile(inputSchema)) return [];
  return diagnoseSchema(definition, ['inputSchema'], inputSchema, validatorOf);
}
