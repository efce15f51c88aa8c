import type { NodeOf } from '../../../core/src/internal.js';
import { checkCallInputs } from './call-inputs.js';
import { quote, type FlowCheck } from './flow-check.js';
import type { RawOutput } from './reads.js';
import { exactShape, shapeOfContract, shapeOfJsonSchema } from './record-shape.js';

/** Checks the input of a call or a compensation, and tells what the operation returns. */
export function checkInvocation(
  check: FlowCheck,
  { module, operation, input }: Pick<NodeOf<'call'>, 'module' | 'operation' | 'input'>,
): RawOutput {
  const contract = check.catalog?.get(module)?.get(operation);
  const label = `${module}.${operation}`;
  const takes = shapeOfContract(contract?.input, 'input');
  if (takes) checkCallInputs(check, input, { label, takes, enforced: true });
  return { label, shape: shapeOfContract(contract?.output, 'output') };
}

/** Checks the input of a sub-flow, and tells what it returns. */
export function checkSubFlow(check: FlowCheck, node: NodeOf<'subFlow'>): RawOutput {
  const label = `The flow ${quote(node.flowName)}`;
  const callee = node.target();
  const neededInputs = callee && check.callees.get(callee);
  if (!neededInputs) return { label, shape: undefined };
  const { inputSchema } = callee.definition;
  // Without a schema, what it reads is known, but not what else it may be given.
  const takes = inputSchema
    ? { ...shapeOfJsonSchema(inputSchema), closed: true }
    : { ...exactShape([...neededInputs]), allows: () => true };
  checkCallInputs(check, node.input, { label, takes, enforced: !!inputSchema });
  return { label, shape: exactShape(Object.keys(callee.output?.mapping ?? {})) };
}
