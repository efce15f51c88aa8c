import type { Mapping, StepBase } from '../definition.js';
import type { AllForms } from '../forms.js';
import type { StepNode, StepOf } from '../kinds.js';
import type { MappingSite, NodeBase, ValueSite } from '../node.js';
import { ANY_MAP, integerFrom, NAME, primitive, STEPS, type Rule } from '../rules.js';
import type { StepKind } from '../step-kind.js';

export interface ForEachStep<Forms extends AllForms = AllForms> extends StepBase<Forms> {
  readonly forEach: {
    readonly items: string | readonly unknown[];
    readonly as?: string;
    readonly indexAs?: string;
    readonly concurrency?: Forms['concurrency'];
    readonly steps: readonly StepOf<Forms>[];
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

const FOR_EACH: Rule = {
  type: 'object',
  required: {
    items: {
      rule: primitive('a list or a placeholder', 'anyList', 'placeholder'),
      description: 'A list, or a placeholder that gives one.',
    },
    steps: { rule: STEPS, description: 'The steps for one item.' },
  },
  optional: {
    as: { rule: NAME, description: 'The name of the item in the context: item unless given.' },
    indexAs: { rule: NAME, description: "A name for the item's position, counted from 0." },
    concurrency: {
      rule: {
        ...integerFrom(1),
        expected: 'a whole number, 1 or more, or a placeholder',
        orPlaceholder: 'marked',
      },
      description: 'How many items may be under way at once: 1 unless given.',
      affectsDataFlow: false,
    },
    collect: {
      rule: ANY_MAP,
      description: 'What leaves the loop. Each key becomes a list, in item order.',
    },
  },
};

export const forEach: StepKind<ForEachStep, ForEachNode> = {
  isLeaf: false,
  isConcurrent: true,
  required: { forEach: { rule: FOR_EACH, description: 'Runs its steps for each item of a list.' } },
  compile(step, parts) {
    const { items, as = 'item', indexAs, concurrency, steps, collect } = step.forEach;
    // Listed as a mapping too, so that the items of a sensitive list are masked under this name.
    parts.input(['forEach', 'items'], { [as]: items });
    return {
      kind: 'forEach',
      items: parts.value(['forEach', 'items'], items),
      as,
      indexAs,
      concurrency: parts.count(['forEach', 'concurrency'], concurrency) ?? 1,
      steps: parts.steps(['forEach', 'steps'], steps),
      collect: parts.output(['forEach', 'collect'], collect, 'input'),
    };
  },
};
