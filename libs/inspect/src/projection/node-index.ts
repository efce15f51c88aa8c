import {
  segmentsOf,
  withoutIndexes,
  type Plan,
  type StepNode,
} from '../../../core/src/internal.js';

const stepsInside = (node: StepNode): readonly StepNode[] =>
  node.kind === 'subFlow'
    ? (node.target()?.steps ?? [])
    : node.children.flatMap(({ steps }) => steps);

/** Finds the compiled steps that the paths in a journal name, also inside sub-flows. */
export class NodeIndex {
  /** The steps directly inside each block, by segment. The root flow's are under `undefined`. */
  private readonly children = new Map<StepNode | undefined, Map<string, StepNode>>();

  constructor(private readonly plan: Plan) {}

  /** The blocks that enclose a step, outermost first, then the step. Empty for an unknown path. */
  along(path: string): StepNode[] {
    const nodes: StepNode[] = [];
    for (const segment of segmentsOf(withoutIndexes(path))) {
      const node = this.childrenOf(nodes.at(-1)).get(segment);
      if (!node) return [];
      nodes.push(node);
    }
    return nodes;
  }

  at(path: string): StepNode | undefined {
    return this.along(path).at(-1);
  }

  private childrenOf(parent: StepNode | undefined): Map<string, StepNode> {
    let bySegment = this.children.get(parent);
    if (!bySegment) {
      const steps = parent ? stepsInside(parent) : this.plan.root.steps;
      bySegment = new Map(steps.map((node) => [node.segment, node]));
      this.children.set(parent, bySegment);
    }
    return bySegment;
  }
}
