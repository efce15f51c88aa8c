import { isDeepStrictEqual } from 'node:util';
import { FlowDefinitionException } from '../../../core/src/index.js';
import type {
  Diagnostic,
  FlowDefinition,
  FlowDefinitionResolver,
} from '../../../core/src/index.js';
import { diagnose, sourceOf } from '../parser/source-map.js';

function describeOrigin(definition: FlowDefinition): string {
  if (!sourceOf(definition)) return 'a definition in code';
  const { file, line } = diagnose(definition, { code: '', message: '', at: ['name'] });
  return line === undefined ? `${file}` : `${file}:${line}`;
}

/** An equal definition given twice counts once; different ones of one name are reported. */
export function indexByName(definitions: readonly FlowDefinition[]): {
  byName: Map<string, FlowDefinition>;
  conflicts: Diagnostic[];
} {
  const byName = new Map<string, FlowDefinition>();
  const conflicts: Diagnostic[] = [];
  for (const definition of definitions) {
    const first = byName.get(definition.name);
    if (!first) byName.set(definition.name, definition);
    if (!first || isDeepStrictEqual(first, definition)) continue;
    conflicts.push(
      diagnose(definition, {
        code: 'duplicate-flow',
        message:
          `Two different flows are named ${JSON.stringify(definition.name)}: ` +
          `${describeOrigin(first)} and ${describeOrigin(definition)}`,
        suggestion: 'Rename or remove one of them.',
        at: ['name'],
      }),
    );
  }
  return { byName, conflicts };
}

export class InMemoryFlowResolver implements FlowDefinitionResolver {
  readonly #byName: ReadonlyMap<string, FlowDefinition>;

  constructor(definitions: readonly FlowDefinition[]) {
    const { byName, conflicts } = indexByName(definitions);
    if (conflicts.length > 0) throw new FlowDefinitionException(conflicts);
    this.#byName = byName;
  }

  resolve(name: string): FlowDefinition | undefined {
    return this.#byName.get(name);
  }

  names(): readonly string[] {
    return [...this.#byName.keys()];
  }
}
