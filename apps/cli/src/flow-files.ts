import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FlowDefinitionException, type FlowDefinition } from '../../../libs/core/src/index.js';
import { compile } from '../../../libs/core/src/internal.js';
import { readFlowSources, type LoadOptions } from '../../../libs/runtime/src/internal.js';
import type { AppView } from '../../../src/tooling/index.js';
import { requirePath, UsageError } from './arguments.js';

const subFlowsOf = (definition: FlowDefinition): string[] =>
  compile(definition).nodes.flatMap((node) => ('flowName' in node ? node.flowName : []));

function flowsBeside(paths: readonly string[], load?: LoadOptions): FlowDefinition[] {
  const folders = new Set(paths.filter((path) => statSync(path).isFile()).map(dirname));
  const files = [...folders].flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name))
      .map((name) => join(folder, name)),
  );
  return readFlowSources(files, load).definitions;
}

/** The sub-flows and children that `flows` lead to: from the app, or without one from beside the given files. */
export function subFlowsFor(
  flows: readonly FlowDefinition[],
  paths: readonly string[],
  app: AppView | undefined,
): FlowDefinition[] {
  const found = new Map(flows.map((flow) => [flow.name, flow]));
  let candidates: FlowDefinition[] | undefined;
  for (const flow of found.values()) {
    for (const name of subFlowsOf(flow).filter((each) => !found.has(each))) {
      candidates ??= app?.sources.length
        ? readFlowSources(app.sources, app.load).definitions
        : flowsBeside(paths, app?.load);
      const match = candidates.find((each) => each.name === name);
      if (match) found.set(name, match);
    }
  }
  return [...found.values()].filter((flow) => !flows.includes(flow));
}

export function readFlowFile(path: string, load?: LoadOptions): FlowDefinition {
  if (statSync(requirePath(path)).isDirectory()) {
    throw new UsageError(`${JSON.stringify(path)} is a folder. Give one flow file`);
  }
  const { definitions, diagnostics } = readFlowSources([path], load);
  if (diagnostics.length > 0) throw new FlowDefinitionException(diagnostics);
  return definitions[0]!;
}
