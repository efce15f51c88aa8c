import type { Reference, StepEvaluator } from '../../../core/src/index.js';
import {
  isRecord,
  RunMask,
  type CompiledFlow,
  type SecretKeys,
} from '../../../core/src/internal.js';

/** One value in a mapping: the keys that lead to it, outermost first, and the names that it reads. */
interface Assignment {
  readonly keys: readonly string[];
  readonly reads: readonly Reference[];
}

function* assignmentsIn(
  keys: readonly string[],
  value: unknown,
  read: (value: unknown) => readonly Reference[],
): Generator<Assignment> {
  const reads = read(value);
  if (reads.length === 0) return;
  if (Array.isArray(value)) for (const item of value) yield* assignmentsIn(keys, item, read);
  else if (!isRecord(value)) yield { keys, reads };
  else {
    const inner = Object.entries(value).flatMap(([key, part]) => [
      ...assignmentsIn([...keys, key], part, read),
    ]);
    // An evaluator may read a map as one expression, whose parts say nothing on their own.
    yield* inner.length > 0 ? inner : [{ keys, reads }];
  }
}

function referencesOf(evaluator: StepEvaluator, value: unknown, side: 'input' | 'output') {
  try {
    return evaluator.references?.(value, side) ?? [];
  } catch {
    // A malformed placeholder fails its step, so it carries nothing anywhere.
    return [];
  }
}

const namesIn = ({ name, path }: Reference): string[] => [
  name,
  ...path.filter((key) => typeof key === 'string'),
];

function reachable(start: Iterable<string>, edges: readonly [string, string][]): Set<string> {
  const next = new Map<string, Set<string>>();
  for (const [from, to] of edges) next.set(from, (next.get(from) ?? new Set<string>()).add(to));
  const reached = new Set(start);
  for (const key of reached) for (const to of next.get(key) ?? []) reached.add(to);
  return reached;
}

/** Follows the `sensitive` keys of a flow and its sub-flows through their mappings. */
export function findSecretKeys(flows: readonly CompiledFlow[]): SecretKeys {
  const assignments: Assignment[] = [];
  // An evaluator that cannot say what it reads might carry a secret to any key.
  const untraceable: string[] = [];
  for (const { mappings, evaluator } of flows) {
    for (const { mapping, side } of mappings) {
      const read = (value: unknown) => referencesOf(evaluator, value, side);
      for (const [key, value] of Object.entries(mapping)) {
        if (evaluator.references) assignments.push(...assignmentsIn([key], value, read));
        else untraceable.push(key);
      }
    }
  }

  // Edges from a key to the key that its value comes from, and then in the other direction.
  const backward = assignments.flatMap(({ keys, reads }) =>
    keys.flatMap((key) => reads.map((read): [string, string] => [key, namesIn(read).at(-1)!])),
  );
  const forward = assignments.flatMap(({ keys, reads }) =>
    reads.flatMap(namesIn).map((name): [string, string] => [name, keys.at(-1)!]),
  );
  const declared = flows.flatMap(({ definition }) => definition.sensitive ?? []);
  const sources = reachable(declared, backward);
  return { sources, hidden: reachable([...sources, ...untraceable], forward) };
}

/** Gives a factory of masks, one for each run. All output is masked by `serialize`, which asks it. */
export function compileMask(flows: readonly CompiledFlow[]): () => RunMask {
  const keys = findSecretKeys(flows);
  return () => new RunMask(keys);
}
