import {
  compile,
  isRecord,
  walkSteps,
  type DefinitionPath,
  type CompiledFlow,
} from '../../../core/src/internal.js';
import { mappingsOf } from '../../../runtime/src/mappings.js';
import { CREDENTIAL, looksSecret } from '../../../runtime/src/parser/credentials.js';
import { findSecretKeys } from '../../../runtime/src/secrets/secret-keys.js';
import { quote, type Checking } from './findings.js';
import { textsIn } from './placeholders.js';

type EvaluatedFlow = Pick<CompiledFlow, 'definition' | 'evaluator'>;

function* keysIn(value: unknown, at: DefinitionPath): Generator<DefinitionPath> {
  if (!isRecord(value) && !Array.isArray(value)) return;
  for (const [key, part] of Object.entries(value)) {
    const partAt = [...at, Array.isArray(value) ? Number(key) : key];
    yield partAt;
    if (typeof part === 'object') yield* keysIn(part, partAt);
  }
}

/** Finds credentials that are written into the flow. It needs no evaluator. */
export function checkLiterals(
  checking: Pick<Checking, 'definition' | 'report'>,
  knowsPlaceholders: boolean,
): void {
  const { definition } = checking;
  const others = (['metadata', 'inputSchema'] as const).map((key) => ({
    mapping: definition[key],
    at: [key],
  }));
  for (const { mapping, at } of [...mappingsOf(definition), ...others]) {
    for (const [text, textAt] of textsIn(mapping, at)) {
      const isLiteral = text.length >= 6 && !text.includes('${') && knowsPlaceholders;
      if (!CREDENTIAL.test(text) && !(isLiteral && looksSecret(String(textAt.at(-1))))) continue;
      checking.report({
        severity: 'warning',
        code: 'literal-credential',
        message: `The value of ${quote(String(textAt.at(-1)))} looks like a credential, and a flow is stored and shown with its runs`,
        suggestion: 'Let the step read it from your configuration.',
        at: textAt,
      });
    }
  }
}

/** A run masks by the `sensitive` lists of all the flows that it holds. */
function withSubFlows(checking: Checking): EvaluatedFlow[] {
  const flows = new Map<string, EvaluatedFlow>([[checking.definition.name, checking]]);
  for (const { definition } of flows.values()) {
    for (const { step } of walkSteps(definition.steps)) {
      if (!('flow' in step) || flows.has(step.flow)) continue;
      const callee = checking.subFlow(step.flow);
      if (callee?.evaluator) flows.set(step.flow, { ...callee, evaluator: callee.evaluator });
    }
  }
  return [...flows.values()];
}

/** Finds keys that look secret and are not masked. */
export function checkMasking(checking: Checking): void {
  const { definition } = checking;
  const mappings = [...mappingsOf(definition)];
  const declared = [...keysIn(definition.inputSchema, ['inputSchema'])].filter(
    (at) => at.at(-2) === 'properties',
  );
  const mapped = mappings.flatMap(({ mapping, at }) => [...keysIn(mapping, at)]);
  const suspects = [...declared, ...mapped].filter((at) => looksSecret(String(at.at(-1))));
  if (suspects.length === 0) return;

  const flows = withSubFlows(checking);
  const hasSecrets = flows.some((each) => each.definition.sensitive?.length);
  const dealtWith = new Set(
    hasSecrets
      ? findSecretKeys(flows.map((each) => compile(each.definition, { evaluator: each.evaluator })))
          .hidden
      : [],
  );
  for (const at of suspects) {
    const key = String(at.at(-1));
    if (at.some((outer) => dealtWith.has(String(outer)))) continue;
    dealtWith.add(key);
    checking.report({
      severity: 'warning',
      code: 'unmasked-secret',
      message: `${quote(key)} looks like a secret, but would be shown in logs and traces`,
      suggestion: `Add it to the flow's sensitive list.`,
      at,
      inKey: true,
    });
  }
}
