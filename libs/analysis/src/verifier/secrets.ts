import { testsOf, type CompiledFlow, type DefinitionPath } from '../../../core/src/internal.js';
import type { StepNode, ValueSite } from '../../../core/src/internal.js';
import { CREDENTIAL, findSecretKeys, looksSecret } from '../../../runtime/src/internal.js';
import { UNKNOWN_EVALUATOR } from '../compile-flows.js';
import { findParts } from './find-parts.js';
import { quote, type FlowCheck } from './flow-check.js';

const endsInSecretKey = (at: DefinitionPath): boolean => looksSecret(String(at.at(-1)));

/** The single values of a step that are often literals: the sides of a comparison, and those of `fail`. */
function literalSitesOf(node: StepNode): ValueSite[] {
  const conditions = [node.when, node.unless, node.kind === 'repeat' ? node.while : undefined];
  const compared = conditions
    .flatMap((condition) => (condition ? testsOf(condition) : []))
    .flatMap((test) => (test.type === 'comparison' ? [test.value, test.operand] : []));
  return [...compared, ...node.values.filter(({ key }) => key.startsWith('fail.'))];
}

/**
 * The places of credentials that are written into a flow: text in the form of one, and, if
 * `judgeByKey`, literal text under a key such as `password`.
 */
export function findCredentials(
  { definition, mappings, nodes }: CompiledFlow,
  judgeByKey = true,
): DefinitionPath[] {
  const others = (['metadata', 'inputSchema', 'signals'] as const).map((key) => ({
    mapping: definition[key],
    at: [key],
  }));
  const values = nodes.flatMap(literalSitesOf).map(({ written, at }) => ({ mapping: written, at }));
  function isCredential(value: unknown, at: DefinitionPath): boolean {
    if (typeof value !== 'string') return false;
    const isLiteral = judgeByKey && value.length >= 6 && !value.includes('${');
    return CREDENTIAL.test(value) || (isLiteral && endsInSecretKey(at));
  }
  return [...mappings, ...values, ...others]
    .flatMap(({ mapping, at }) => findParts(mapping, at, isCredential))
    .map(({ at }) => at);
}

export function checkCredentials(check: FlowCheck): void {
  const { evaluator } = check.flow;
  // To an evaluator that cannot say what it reads, any text may be a placeholder.
  const judgeByKey = evaluator === UNKNOWN_EVALUATOR || evaluator.references !== undefined;
  for (const at of findCredentials(check.flow, judgeByKey)) {
    check.report({
      severity: 'warning',
      code: 'literal-credential',
      message: `The value of ${quote(String(at.at(-1)))} looks like a credential, and a flow is stored and shown with its runs`,
      suggestion: 'Let the step read it from your configuration.',
      at,
    });
  }
}

/** A run is masked by the `sensitive` lists of its flow and of all the sub-flows that it leads to. */
function withSubFlows({ flow, callees }: FlowCheck): CompiledFlow[] {
  const flows = new Map([[flow.name, flow]]);
  for (const { nodes } of flows.values()) {
    for (const node of nodes) {
      const callee = node.kind === 'subFlow' ? node.target() : undefined;
      if (!callee || flows.has(callee.name)) continue;
      if (callees.has(callee) && callee.evaluator !== UNKNOWN_EVALUATOR) {
        flows.set(callee.name, callee);
      }
    }
  }
  return [...flows.values()];
}

/** Finds keys that look secret and are not masked. */
export function checkMasking(check: FlowCheck): void {
  const { definition, mappings } = check.flow;
  // Most keys come up many times in a flow, and judging one takes several regular expressions.
  const judged = new Map<unknown, boolean>();
  function isSuspect(at: DefinitionPath): boolean {
    const key = at.at(-1);
    if (!judged.has(key)) judged.set(key, endsInSecretKey(at));
    return judged.get(key)!;
  }
  const declared = (['inputSchema', 'signals'] as const).flatMap((key) =>
    findParts(definition[key], [key], (_value, at) => at.at(-2) === 'properties' && isSuspect(at)),
  );
  const mapped = mappings.flatMap(({ mapping, at }) =>
    findParts(mapping, at, (value, keyAt) => value !== mapping && isSuspect(keyAt)),
  );
  const suspects = [...declared, ...mapped];
  if (suspects.length === 0) return;

  const flows = withSubFlows(check);
  const hasSecrets = flows.some((each) => each.definition.sensitive?.length);
  const maskedOrReported = new Set(hasSecrets ? findSecretKeys(flows).hidden : []);
  for (const { at } of suspects) {
    const key = String(at.at(-1));
    if (at.some((outer) => maskedOrReported.has(String(outer)))) continue;
    maskedOrReported.add(key);
    check.report({
      severity: 'warning',
      code: 'unmasked-secret',
      message: `${quote(key)} looks like a secret, but would be shown in logs and traces`,
      suggestion: `Add it to the flow's sensitive list.`,
      at,
      inKey: true,
    });
  }
}
