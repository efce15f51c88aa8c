import type { StepEvaluator } from '../contracts.js';
import type { DataRecord } from '../values/data.js';
import type { Mask } from '../values/serialize.js';
import type { DefinitionPath, FlowDefinition, Mapping } from './definition.js';
import type { OnErrorDefinition } from './definition.js';
import type { StepNode } from './kinds.js';

// The compiled form of a flow. Each kind of step adds its own fields in `steps/`.

/** A mapping, and where it is written. */
export interface MappingSite {
  /** What messages call it, such as `compensate.input`. */
  readonly key: string;
  readonly at: DefinitionPath;
  /** Which method of the evaluator reads it. */
  readonly side: 'input' | 'output';
  readonly mapping: Mapping;
}

/** A single value, such as `when`. An evaluator takes only mappings, so it gets `{ value }`. */
export interface ValueSite extends MappingSite {
  readonly written: unknown;
}

/** What to do with an error once `retry` is used up. */
export interface ErrorHandler {
  readonly action: OnErrorDefinition['action'];
  readonly delayMillis: number;
  readonly output: MappingSite | undefined;
  /** It is the flow's `onError`, which serves every leaf that has none of its own. */
  readonly inherited: boolean;
}

/** One of the lists of steps that a block holds. */
export interface StepList {
  readonly at: DefinitionPath;
  readonly steps: readonly StepNode[];
}

/** What every compiled step has, whatever its kind. */
export interface NodeBase {
  readonly name: string;
  readonly description: string | undefined;
  /** The name, escaped for use in a path. */
  readonly segment: string;
  /** Its path within its own flow, without the `[n]` of an item or a round. */
  readonly path: string;
  readonly at: DefinitionPath;
  /** How many blocks of its own flow enclose it. */
  readonly depth: number;
  /** A leaf makes attempts of its own. Any other step is a block, which runs other steps. */
  readonly isLeaf: boolean;
  /** Only a durable run can execute it. */
  readonly needsStore: boolean;
  readonly when: ValueSite | undefined;
  readonly unless: ValueSite | undefined;
  /** The handler that really applies, whether written on the step or inherited. */
  readonly onError: ErrorHandler | undefined;
  /** In written order. A sub-flow's steps are not among them: they are in its `target`. */
  readonly children: readonly StepList[];
  /** All its mappings, such as `input` and `output`, except that of an inherited handler. */
  readonly mappings: readonly MappingSite[];
  /** Each single value that it reads, its conditions included. */
  readonly values: readonly ValueSite[];
  /** The keys that it may itself write to its context, also through its handler. */
  readonly writes: readonly string[];
}

/** Throws a `BusinessException` with the code `INVALID_INPUT`. */
export type InputCheck = (input: DataRecord, createMask?: () => Mask) => void;

/** A flow as a frozen tree of nodes. Everything that runs, checks or draws a flow reads this. */
export interface CompiledFlow {
  readonly name: string;
  readonly definition: FlowDefinition;
  readonly evaluator: StepEvaluator;
  readonly checkInput: InputCheck | undefined;
  readonly timeoutMillis: number | undefined;
  readonly steps: readonly StepNode[];
  /** Every step in written order, those inside blocks included. */
  readonly nodes: readonly StepNode[];
  readonly onError: ErrorHandler | undefined;
  readonly output: MappingSite | undefined;
  /** The `mappings` of all its nodes, then those of its own `onError` and `output`. */
  readonly mappings: readonly MappingSite[];
}
