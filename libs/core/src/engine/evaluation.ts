import type { ContextView } from '../contracts.js';
import type { Mapping } from '../language/definition.js';
import { StepExecutionException, type FlowError } from '../errors.js';
import { toFlowError } from '../run-errors.js';
import {
  frozenCopy,
  describeMarker,
  findMarker,
  isSoundRecord,
  WHAT_IS_DATA,
} from '../values/frozen-copy.js';
import { describeValue, isRecord, type DataRecord } from '../values/data.js';
import type { Frame } from './frame.js';

/** Which mapping is being evaluated, for error messages: `path` is empty for the flow's own. */
export interface Site {
  readonly path: string;
}

export function stepError(
  { path }: Site,
  text: string,
  code = 'INVALID_VALUE',
  cause?: unknown,
): FlowError {
  return new StepExecutionException(path ? `Step "${path}": ${text}` : text, { code, cause });
}

/** Checks what an evaluator gave, and makes it the run's own. */
export function adopt(frame: Frame, site: Site, key: string, values: unknown): DataRecord {
  const { run } = frame;
  const owned = isSoundRecord(values, run.values) ? values : examine(frame, site, key, values);
  run.mask?.collectSecrets(owned);
  return owned;
}

function examine(frame: Frame, site: Site, key: string, values: unknown): DataRecord {
  const owned = frozenCopy(values, frame.run.values);
  if (!isRecord(owned)) {
    throw stepError(
      site,
      `the evaluator must make an object of ${key}, but gave ${describeValue(values)}`,
    );
  }
  const found = findMarker(owned);
  if (found) throw stepError(site, `${describeMarker(key, found)}. ${WHAT_IS_DATA}`, 'NOT_DATA');
  return owned;
}

export function evaluateInput(
  frame: Frame,
  site: Site,
  key: string,
  mapping: Mapping,
  view: ContextView = frame.context.view(),
): DataRecord {
  try {
    return adopt(frame, site, key, frame.flow.evaluator.evaluateInput(mapping, view));
  } catch (thrown) {
    throw toFlowError(thrown);
  }
}

export function evaluateOutput(
  frame: Frame,
  site: Site,
  mapping: Mapping,
  raw: DataRecord,
): DataRecord {
  try {
    const values = frame.flow.evaluator.evaluateOutput(mapping, raw, frame.context.view());
    return adopt(frame, site, 'output', values);
  } catch (thrown) {
    throw toFlowError(thrown);
  }
}

/** Evaluates one value, such as `when` or `items`. */
export function evaluateValue(frame: Frame, site: Site, key: string, value: unknown): unknown {
  const mapping = frame.flow.nodes
    .flatMap(({ values }) => values)
    .find(({ written }) => written === value)!.mapping;
  return evaluateInput(frame, site, key, mapping).value ?? null;
}

export function evaluateCondition(
  frame: Frame,
  site: Site,
  key: string,
  written: unknown,
): boolean {
  const value = evaluateValue(frame, site, key, written);
  if (typeof value === 'boolean' || value === null) return value === true;
  throw wrongValue(frame, site, key, written, value, 'true, false or null');
}

/** "What was found" is left out when it is, or may be, a secret. */
export function wrongValue(
  frame: Frame,
  site: Site,
  key: string,
  written: unknown,
  value: unknown,
  accepted: string,
): FlowError {
  const { mask } = frame.run;
  const read = mask && frame.flow.evaluator.references?.(written, 'input');
  const names = read?.flatMap(({ name, path }) => [name, ...path]);
  const secret = mask && (names?.some((name) => mask.hides(String(name))) ?? true);
  const scrubbed = mask && typeof value === 'string' ? mask.scrub(value) : value;
  const found = secret ? `a secret ${typeof value}` : describeValue(scrubbed);
  return stepError(
    site,
    `${key} must give ${accepted}, but ${JSON.stringify(written)} gave ${found}`,
  );
}
