import { isRecord, type DefinitionPath } from '../../../core/src/internal.js';
import { mappingsOf } from '../mappings.js';
import { findSecretKeys } from '../secrets/secret-keys.js';
import { quote, type Checking } from './findings.js';
import { textsIn } from './placeholders.js';

const CREDENTIAL = new RegExp(
  [
    /\b[sr]k[_-](live|test|proj|ant)[_-][\w-]{8,}/,
    /\bsk-\w{20,}/,
    /\bwhsec_\w{16,}/,
    /\b(AKIA|ASIA)[A-Z\d]{16}\b/,
    /\bAIza[\w-]{35}/,
    /\b(gh[opsur]_|github_pat_|glpat-|npm_)[\w-]{20,}/,
    /\bxox[abeprs]-[\w-]{10,}/,
    /\beyJ[\w-]{8,4000}\.eyJ[\w-]{8,4000}\.[\w-]*/,
    /-----BEGIN [A-Z ]*PRIVATE KEY-----/,
    /\b(Bearer|Basic) (?=\S*\d)[\w.~+/=-]{16,}/,
    /:\/\/[^\s/:@]{0,200}:[^\s/@${}]{3,200}@/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

const SECRET_ENDING =
  /(^|_)(pass(word|wd|phrase)|secret|token|credentials?|authorization|(api|access|secret|private|signing)_?key|(credit_)?card_?(number|no)|cv[cv]2?|ssn|pin|otp)$/;
/** Tokens that only mark a place. */
const HARMLESS = /(^|_)(page|next|continuation|sync|cursor|idempotency)_token$|^(has|is|needs)_/;

function looksSecret(key: string): boolean {
  const words = key
    .replaceAll(/([a-z\d])([A-Z])/g, '$1_$2')
    .replaceAll(/[-.\s]/g, '_')
    .toLowerCase();
  return SECRET_ENDING.test(words) && !HARMLESS.test(words);
}

function* keysIn(value: unknown, at: DefinitionPath): Generator<DefinitionPath> {
  if (!isRecord(value) && !Array.isArray(value)) return;
  for (const [key, part] of Object.entries(value)) {
    const partAt = [...at, Array.isArray(value) ? Number(key) : key];
    yield partAt;
    if (typeof part === 'object') yield* keysIn(part, partAt);
  }
}

/** Gives the credentials that it found, so that no finding prints them. */
export function checkSafety(checking: Checking): string[] {
  const { definition, evaluator } = checking;
  const mappings = [...mappingsOf(definition)].map(({ mapping, at }) => ({ mapping, at }));
  const credentials: string[] = [];

  for (const { mapping, at } of [...mappings, { mapping: definition.metadata, at: ['metadata'] }]) {
    for (const [text, textAt] of textsIn(mapping, at)) {
      const isLiteral =
        text.length >= 6 && !text.includes('${') && evaluator.references !== undefined;
      if (!CREDENTIAL.test(text) && !(isLiteral && looksSecret(String(textAt.at(-1))))) continue;
      credentials.push(text);
      checking.report({
        severity: 'warning',
        code: 'literal-credential',
        message: `The value of ${quote(String(textAt.at(-1)))} looks like a credential, and a flow is stored and shown with its runs`,
        suggestion: 'Let the step read it from your configuration.',
        at: textAt,
      });
    }
  }

  const declared = [...keysIn(definition.inputSchema, ['inputSchema'])].filter(
    (at) => at.at(-2) === 'properties',
  );
  const mapped = mappings.flatMap(({ mapping, at }) => [...keysIn(mapping, at)]);
  const suspects = [...declared, ...mapped].filter((at) => looksSecret(String(at.at(-1))));
  if (suspects.length === 0) return credentials;

  const dealtWith = new Set(definition.sensitive?.length ? findSecretKeys([checking]).hidden : []);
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
  return credentials;
}
