import type { StepBase } from '../definition.js';
import type { StepDefinition, StepNode } from '../kinds.js';
import type { NodeBase, ValueSite } from '../node.js';
import type { StepKind } from '../step-kind.js';

export interface SwitchStep extends StepBase {
  readonly switch: {
    readonly value: string;
    readonly cases: Readonly<Record<string, readonly StepDefinition[]>>;
    readonly default?: readonly StepDefinition[];
  };
}

export interface SwitchNode extends NodeBase {
  readonly kind: 'switch';
  readonly value: ValueSite;
  readonly cases: ReadonlyMap<string, readonly StepNode[]>;
  readonly default: readonly StepNode[] | undefined;
}

export const switchKind: StepKind<SwitchStep, SwitchNode> = {
  key: 'switch',
  isLeaf: false,
  compile: ({ switch: { value, cases, default: otherwise } }, parts) => ({
    kind: 'switch',
    value: parts.value(['switch', 'value'], value),
    cases: new Map(
      Object.entries(cases).map(([key, steps]) => [
        key,
        parts.steps(['switch', 'cases', key], steps),
      ]),
    ),
    default: otherwise && parts.steps(['switch', 'default'], otherwise),
  }),
};
