import type { DefinitionPath, Invocation, SubFlowStep } from '../../../core/src/internal.js';
import { checkCallInputs } from './call-inputs.js';
import { quote, type Checking } from './findings.js';
import type { Source } from './reads.js';
import { exactShape, shapeOfContract, shapeOfJsonSchema } from './shape.js';

/** Checks what an operation is given, and tells what it gives back. */
export function checkInvocation(
  checking: Checking,
  { module, operation, input }: Invocation,
  at: DefinitionPath,
): Source {
  const contract = checking.catalog?.get(module)?.get(operation);
  const label = `${module}.${operation}`;
  const takes = shapeOfContract(contract?.input, 'input');
  if (takes) checkCallInputs(checking, input, at, { label, takes, enforced: true });
  return { label, shape: shapeOfContract(contract?.output, 'output') };
}

/** Checks what a sub-flow is given, and tells what it gives back. */
export function checkSubFlow(checking: Checking, step: SubFlowStep, at: DefinitionPath): Source {
  const label = `The flow ${quote(step.flow)}`;
  const callee = checking.subFlow(step.flow);
  if (!callee) return { label, shape: undefined };
  const { inputSchema, output = {} } = callee.definition;
  // Without a schema, what it reads is known, but not what else it may be given.
  const takes = inputSchema
    ? { ...shapeOfJsonSchema(inputSchema), closed: true }
    : { ...exactShape([...callee.needs]), allows: () => true };
  checkCallInputs(checking, step.input, at, { label, takes, enforced: !!inputSchema });
  return { label, shape: exactShape(Object.keys(output)) };
}
