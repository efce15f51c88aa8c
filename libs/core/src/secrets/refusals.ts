import type { FlowError } from '../errors.js';
import { isRecord, type DataRecord } from '../values/data.js';
import { MASKED, serialize, type Mask } from '../values/serialize.js';
import type { InputProblem } from '../values/validate.js';

const isAboutSecret = (path: string, mask: Mask): boolean =>
  mask.hides(path) || path.split('.').some((key) => mask.hides(key));

/** What is wrong with an input or a payload, without the choices of a secret or a key that is one. */
export function maskSchemaProblems(
  problems: readonly InputProblem[],
  schemas: unknown,
  input: DataRecord,
  mask: Mask,
): InputProblem[] {
  mask.collectSecrets(input);
  const schema = JSON.stringify(serialize(schemas));
  return problems.map((problem) => maskSchemaProblem(problem, schema, mask));
}

/** How a problem describes a map that stands where another type belongs. */
const QUOTED_KEYS = /(?<=, but is a map) with .*/s;

/** After `maskSchemaProblems`, also keeps a message from quoting a key that is, or is part of, a secret. */
export function maskQuotedKeys({ path, message }: InputProblem, mask: Mask): InputProblem {
  const show = (quoted: string) => (isAboutSecret(path, mask) ? '' : mask.scrub(quoted));
  return { path, message: message.replace(QUOTED_KEYS, show) };
}

function maskSchemaProblem(
  { path, message }: InputProblem,
  schema: string,
  mask: Mask,
): InputProblem {
  const quotesSecretKey = [...message.matchAll(/"([^"]+)":/g)].some(([, key]) => mask.hides(key!));
  const isSecret = quotesSecretKey || isAboutSecret(path, mask);
  // The keys in a secret map are part of the secret, unless the schema names them.
  const keys = path.split('.');
  const secretAt = keys.findIndex((key) => mask.hides(key));
  const isKnown = (key: string) => /^\d{1,5}$/.test(key) || schema.includes(JSON.stringify(key));
  const shown = keys.map((key, at) =>
    secretAt < 0 || at <= secretAt || isKnown(key) ? key : MASKED,
  );
  return {
    path: mask.scrub(secretAt < 0 ? path : shown.join('.')),
    message:
      isSecret && message.startsWith('must be one of')
        ? 'must be one of the allowed values'
        : message,
  };
}

/** What zod, valibot and the like quote: text, a choice of numbers, and the number that they got. */
const QUOTED_VALUES = /".*"|'.*'|-?[\d.]+(?: ?\| ?-?[\d.]+)+|(?<=received |was )-?[\d.]+/gs;

const CONTRACT_CODES = new Set<unknown>(['INVALID_STEP_INPUT', 'INVALID_STEP_OUTPUT']);

/** The fields of a refusal by an operation's schema, without the choices or the value of a secret. */
export function maskContractError(
  error: FlowError,
  { code, details }: DataRecord,
  mask: Mask,
): DataRecord {
  if (!CONTRACT_CODES.has(code) || !isRecord(details) || !Array.isArray(details.problems))
    return {};
  let { message, stack = '' } = error;
  const problems = (details.problems as unknown[]).map((problem) => {
    if (!isRecord(problem) || !isAboutSecret(String(problem.path), mask)) return problem;
    const given = String(problem.message);
    const masked = given.replace(QUOTED_VALUES, MASKED);
    message = message.replaceAll(given, () => masked);
    stack = stack.replaceAll(given, () => masked);
    return { ...problem, message: masked };
  });
  return { message, stack, details: { ...details, problems } };
}
