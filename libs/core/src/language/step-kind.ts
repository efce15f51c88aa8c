import type { Condition, ConditionDefinition } from './condition.js';
import type { DefinitionPath, Mapping } from './definition.js';
import type { StepNode, StepOf } from './kinds.js';
import type { CompiledFlow, MappingSite, NodeBase, ValueSite } from './node.js';
import type { Keys } from './rules.js';

/**
 * Compiles the parts of one step. Each method takes the keys that lead from the step to the part,
 * and also lists the part in the node's `mappings`, `values`, `writes` or `children`.
 */
export interface PartCompiler {
  /** A mapping that is read from the context. One that is not written is empty. */
  input(keys: DefinitionPath, mapping: Mapping | undefined): MappingSite;
  /** A mapping whose keys are written to the context. One that is not written, or is empty, gives nothing. */
  output(
    keys: DefinitionPath,
    mapping: Mapping | undefined,
    side?: MappingSite['side'],
  ): MappingSite | undefined;
  value(keys: DefinitionPath, written: unknown): ValueSite;
  condition(keys: DefinitionPath, written: ConditionDefinition): Condition;
  /** Gives milliseconds, or lists a placeholder in `numbers` as meant for the key's `Millis` twin. */
  duration(keys: DefinitionPath, written: string | undefined, min?: number): number | undefined;
  /** Gives a count, or lists a placeholder in `numbers` as meant for the field of the last key. */
  count(keys: DefinitionPath, written: number | string | undefined): number | undefined;
  steps(keys: DefinitionPath, steps: readonly StepOf[]): readonly StepNode[];
  readonly subFlow: (name: string) => CompiledFlow | undefined;
}

/** All that the language knows about one kind of step. */
export interface StepKind<Step, Node extends NodeBase> {
  readonly isLeaf: boolean;
  /** Only a durable run can execute it. */
  readonly needsStore?: boolean;
  /** Its steps get contexts of their own, and may run at once. */
  readonly isConcurrent?: boolean;
  /** These keys also identify the kind, so no other kind may take one of them. */
  readonly required: Keys;
  /** Besides those that every step takes, which are in `shared-keys.ts`. */
  readonly optional?: Keys;
  /** Gives the fields that the kind adds to a node. */
  compile(step: Step, parts: PartCompiler): Omit<Node, keyof NodeBase>;
}
