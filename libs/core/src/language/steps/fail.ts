import { isRecord } from '../../values/data.js';
import type { StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { MappingSite, NodeBase, ValueSite } from '../node.js';
import { ANY_VALUE, NAME, TEXT, type Rule } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface FailStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly fail: { readonly code?: string; readonly message?: string; readonly details?: unknown };
}

export interface FailNode extends NodeBase {
  readonly kind: 'fail';
  readonly code: ValueSite | undefined;
  readonly message: ValueSite | undefined;
  /** A map is a mapping, so that each of its values may be a placeholder. */
  readonly details: MappingSite | ValueSite | undefined;
}

const FAIL: Rule = {
  type: 'object',
  optional: {
    code: { rule: NAME, description: "The error's code, or a placeholder." },
    message: { rule: TEXT, description: "The error's message, or a placeholder." },
    details: { rule: ANY_VALUE, description: 'A mapping, or any one value or placeholder.' },
  },
};

export const fail: StepKind<FailStep, FailNode> = {
  isLeaf: false,
  required: { fail: { rule: FAIL, description: 'Raises a business error.' } },
  compile({ fail: written }, parts) {
    const valueOf = (key: keyof typeof written) =>
      written[key] === undefined ? undefined : parts.value(['fail', key], written[key]);
    const { details } = written;
    return {
      kind: 'fail',
      code: valueOf('code'),
      message: valueOf('message'),
      details: isRecord(details) ? parts.input(['fail', 'details'], details) : valueOf('details'),
    };
  },
};
