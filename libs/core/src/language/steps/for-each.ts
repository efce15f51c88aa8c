import type { Mapping, StepBase } from '../definition.js';
import type { StepDefinition, StepNode } from '../kinds.js';
import type { MappingSite, NodeBase, ValueSite } from '../node.js';
import type { StepKind } from '../step-kind.js';

export interface ForEachStep extends StepBase {
  readonly forEach: {
    readonly items: string | readonly unknown[];
    readonly as?: string;
    readonly indexAs?: string;
    readonly concurrency?: number;
    readonly steps: readonly StepDefinition[];
    readonly collect?: Mapping;
  };
}

export interface ForEachNode extends NodeBase {
  readonly kind: 'forEach';
  readonly items: ValueSite;
  readonly as: string;
  readonly indexAs: string | undefined;
  readonly concurrency: number;
  readonly steps: readonly StepNode[];
  /** Read from each item's context. Each key becomes a list in the enclosing one. */
  readonly collect: MappingSite | undefined;
}

export const forEach: StepKind<ForEachStep, ForEachNode> = {
  key: 'forEach',
  isLeaf: false,
  compile(step, parts) {
    const { items, as = 'item', indexAs, concurrency = 1, steps, collect } = step.forEach;
    // Each item gets this name, so masking has to follow the list there.
    parts.input(['forEach', 'items'], { [as]: items });
    return {
      kind: 'forEach',
      items: parts.value(['forEach', 'items'], items),
      as,
      indexAs,
      concurrency,
      steps: parts.steps(['forEach', 'steps'], steps),
      collect: parts.output(['forEach', 'collect'], collect, 'input'),
    };
  },
};
