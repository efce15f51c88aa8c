import { BusinessException } from '../../errors.js';
import type { ValueSite } from '../../language/node.js';
import type { FailNode } from '../../language/steps/fail.js';
import { evaluateInput, evaluateValue, wrongValue } from '../evaluation.js';
import type { Task } from '../fiber.js';
import type { Frame, StepResult } from '../frame.js';
import { noteStep } from '../notes.js';

export function runFail(node: FailNode, frame: Frame, path: string): Task<StepResult> {
  const textOf = (site: ValueSite | undefined) => {
    const value = site ? evaluateValue(frame, path, site) : null;
    if (value === null || typeof value === 'string') return value ?? undefined;
    throw wrongValue(frame, path, site!, value, 'text or null');
  };
  const detailsOf = (site: FailNode['details']) =>
    site && ('written' in site ? evaluateValue : evaluateInput)(frame, path, site as ValueSite);

  return noteStep(node, frame, path, () => {
    const code = textOf(node.code);
    const message = textOf(node.message) ?? `Step "${path}" raised ${code ?? 'an error'}`;
    throw new BusinessException(message, { code, details: detailsOf(node.details) });
  });
}
