import type { StepNode } from '../../../core/src/internal.js';

/** The step that writes a name. */
export interface Writer {
  readonly step: string;
  /** The innermost `forEach` around that step. The name does not leave its items. */
  readonly forEach: string | undefined;
}

/** For each name, the first step that writes it. One outside a `forEach` comes before any inside. */
export function writersOf(steps: readonly StepNode[]): Map<string, Writer> {
  const writers = new Map<string, Writer>();
  const visit = (node: StepNode, forEach: string | undefined): void => {
    for (const name of node.writes) {
      const known = writers.get(name);
      if (!known || (known.forEach && !forEach)) writers.set(name, { step: node.name, forEach });
    }
    const inside = node.kind === 'forEach' ? node.name : forEach;
    for (const list of node.children) for (const child of list.steps) visit(child, inside);
    for (const list of node.attached) for (const child of list.steps) visit(child, forEach);
  };
  for (const node of steps) visit(node, undefined);
  return writers;
}
