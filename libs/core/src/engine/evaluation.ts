import type { ContextView, StepEvaluator } from '../contracts.js';
import { StepExecutionException, type FlowError } from '../errors.js';
import type { MappingSite, ValueSite } from '../language/node.js';
import { toFlowError } from '../run-errors.js';
import { describeRunValue, describeValue, isRecord, type DataRecord } from '../values/data.js';
import { describeMarker, findMarker, frozenCopy, isOwnedRecord } from '../values/frozen-copy.js';
import { WHAT_IS_DATA, type ValuePolicy } from '../values/frozen-copy.js';
import { isOrdinaryRecord } from '../values/ownership.js';
import type { Mask } from '../values/serialize.js';
import type { Frame } from './frame.js';

// `path` names the step in messages. It is empty for the `output` of the run's own flow.

export function stepError(
  path: string,
  text: string,
  code = 'INVALID_VALUE',
  cause?: unknown,
): FlowError {
  return new StepExecutionException(path ? `Step "${path}": ${text}` : text, { code, cause });
}

/** Checks that an evaluator gave data, and gives a frozen copy of it. */
export function adopt({ run }: Frame, path: string, key: string, values: unknown): DataRecord {
  if (!run.mask && isOrdinaryRecord(values, run.values.limits.maxValueDepth)) return values;
  const owned = isOwnedRecord(values, run.values)
    ? values
    : copyRecord(run.values, path, key, values);
  run.collectSecrets(owned);
  return owned;
}

function copyRecord(policy: ValuePolicy, path: string, key: string, values: unknown): DataRecord {
  const copy = frozenCopy(values, policy);
  if (!isRecord(copy)) {
    const found = describeRunValue(values);
    throw stepError(path, `the evaluator must make an object of ${key}, but gave ${found}`);
  }
  const found = findMarker(copy);
  if (found) throw stepError(path, `${describeMarker(key, found)}. ${WHAT_IS_DATA}`, 'NOT_DATA');
  return copy;
}

export function evaluateInput(
  frame: Frame,
  path: string,
  { key, mapping }: MappingSite,
  view: ContextView = frame.context.view(),
): DataRecord {
  try {
    return adopt(frame, path, key, frame.flow.evaluator.evaluateInput(mapping, view));
  } catch (thrown) {
    throw toFlowError(thrown);
  }
}

export function evaluateOutput(
  frame: Frame,
  path: string,
  { key, mapping }: MappingSite,
  raw: DataRecord,
): DataRecord {
  try {
    const values = frame.flow.evaluator.evaluateOutput(mapping, raw, frame.context.view());
    return adopt(frame, path, key, values);
  } catch (thrown) {
    throw toFlowError(thrown);
  }
}

/** Evaluates one value, such as `when` or `items`. */
export function evaluateValue(frame: Frame, path: string, site: ValueSite): unknown {
  return evaluateInput(frame, path, site).value ?? null;
}

/**
 * For a value that is often a literal, as in `fail` or a comparison. The key `value` that it is
 * evaluated under does not make it a secret, even if the flow has a secret of that name.
 */
export function evaluateOperand(frame: Frame, path: string, site: ValueSite): unknown {
  const { run, flow, context } = frame;
  if (!run.mask) return evaluateValue(frame, path, site);
  try {
    const values = flow.evaluator.evaluateInput(site.mapping, context.view());
    const { value } = isOwnedRecord(values, run.values)
      ? values
      : copyRecord(run.values, path, site.key, values);
    run.collectSecrets(value);
    return value ?? null;
  } catch (thrown) {
    throw toFlowError(thrown);
  }
}

export function wrongValue(
  frame: Frame,
  path: string,
  { key, written }: Pick<ValueSite, 'key' | 'written'>,
  value: unknown,
  accepted: string,
): FlowError {
  const found = describeFound(frame, written, value);
  return stepError(
    path,
    `${key} must give ${accepted}, but ${JSON.stringify(written)} gave ${found}`,
  );
}

/** An evaluator that cannot say what it reads might read any secret. */
export function mayReadSecret(evaluator: StepEvaluator, written: unknown, mask: Mask): boolean {
  const read = evaluator.references?.(written, 'input');
  const names = read?.flatMap((reference) => [reference.name, ...reference.path]);
  return names?.some((name) => mask.hides(String(name))) ?? true;
}

/** What `written` gave, for a message. It is left out when it is, or may be, a secret. */
export function describeFound(frame: Frame, written: unknown, value: unknown): string {
  const { mask } = frame.run;
  if (mask && mayReadSecret(frame.flow.evaluator, written, mask)) return `a secret ${typeof value}`;
  return describeValue(mask && typeof value === 'string' ? mask.scrub(value) : value);
}

/** Evaluates a value that names something, such as a signal's key or a child's id. */
export function evaluateKey(frame: Frame, path: string, site: ValueSite): string {
  const key = evaluateValue(frame, path, site);
  if (isKey(key)) return String(key);
  throw wrongValue(frame, path, site, key, 'text or a number');
}

export const isKey = (value: unknown): value is string | number | bigint =>
  typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint';
