import type { DataRecord, Diagnostic, FlowDefinition } from '../../../core/src/index.js';
import { messageOf, type DefinitionPath } from '../../../core/src/internal.js';
import { diagnose } from '../parser/source-map.js';
import { keywordFindings } from './keyword-findings.js';

export const isError = ({ severity }: Diagnostic): boolean => severity === 'error';

/** What is wrong with a schema that a flow has `at` that place. `compile` throws for an invalid one. */
export function diagnoseSchema(
  definition: FlowDefinition,
  at: DefinitionPath,
  schema: DataRecord,
  compile: (schema: DataRecord) => unknown,
): Diagnostic[] {
  try {
    compile(schema);
    return keywordFindings(schema, at).map(({ severity, ...problem }) =>
      diagnose(definition, problem, severity),
    );
  } catch (error) {
    const problem = {
      code: 'invalid-schema',
      message: `${at.join('.')} is not a valid JSON Schema: ${messageOf(error)}`,
      suggestion: 'Write JSON Schema 2020-12, or name draft-07 in $schema.',
      at,
      inKey: true,
    };
    return [diagnose(definition, problem)];
  }
}
