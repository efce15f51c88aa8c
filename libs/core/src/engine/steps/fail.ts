import { BusinessException } from '../../errors.js';
import type { ValueSite } from '../../language/node.js';
import type { FailNode } from '../../language/steps/fail.js';
import { maskReads } from '../../secrets/masked-reads.js';
import { MASKED } from '../../values/serialize.js';
import { evaluateInput, evaluateOperand, wrongValue } from '../evaluation.js';
import type { Task } from '../fiber.js';
import type { Frame, StepResult } from '../frame.js';
import { noteStep } from '../notes.js';

export function runFail(node: FailNode, frame: Frame, path: string): Task<StepResult> {
  const textOf = (site: ValueSite | undefined) => {
    const value = site ? evaluateOperand(frame, path, site) : null;
    if (value === null || typeof value === 'string') return value ?? undefined;
    throw wrongValue(frame, path, site!, value, 'text or null');
  };
  const detailsOf = (site: FailNode['details']) =>
    site && ('written' in site ? evaluateOperand : evaluateInput)(frame, path, site as ValueSite);

  return noteStep(node, frame, path, () => {
    const code = textOf(node.code);
    const message =
      withoutSecrets(frame, node.message, textOf(node.message)) ??
      `Step "${path}" raised ${withoutSecrets(frame, node.code, code) ?? 'an error'}`;
    throw new BusinessException(message, { code, details: detailsOf(node.details) });
  });
}

/** `text` is what the site gave. A message is shown everywhere, so it is made without secrets. */
function withoutSecrets(
  { run: { mask }, flow: { evaluator }, context }: Frame,
  site: ValueSite | undefined,
  text: string | undefined,
): string | undefined {
  if (!mask || !site || text === undefined || text === site.written) return text;
  const view = maskReads(context.view(), evaluator.references?.(site.written, 'input'), mask);
  try {
    return view ? String(evaluator.evaluateInput(site.mapping, view).value) : text;
  } catch {
    // A custom evaluator may compute with a value, and cannot with its stand-in.
    return MASKED;
  }
}
