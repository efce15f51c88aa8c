import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FlowDefinitionException } from '../../../libs/core/src/index.js';
import type { Diagnostic, FlowDefinition } from '../../../libs/core/src/index.js';
import { compile } from '../../../libs/core/src/internal.js';
import { readFlowSources } from '../../../libs/runtime/src/internal.js';
import { verifyDefinitions } from '../../../libs/analysis/src/internal.js';
import type { LoadOptions } from '../../../libs/runtime/src/internal.js';
import { fileOf } from '../../../libs/runtime/src/internal.js';
import { byPlace } from '../../../libs/analysis/src/internal.js';
import type { AppView } from '../../../src/tooling/index.js';
import { explainContestStep, setContestsApart } from './contests.js';
import { Misuse, requirePath } from './misuse.js';

const subFlowsOf = (definition: FlowDefinition): string[] =>
  compile(definition).nodes.flatMap((node) => (node.kind === 'subFlow' ? node.flowName : []));

function flowsBeside(paths: readonly string[], load?: LoadOptions): FlowDefinition[] {
  const folders = new Set(paths.filter((path) => statSync(path).isFile()).map(dirname));
  const files = [...folders].flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name))
      .map((name) => join(folder, name)),
  );
  return readFlowSources(files, load).definitions;
}

/** The sub-flows that `flows` lead to: from the app, or without one from beside the given files. */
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
    throw new Misuse(`${JSON.stringify(path)} is a folder. Give one flow file`);
  }
  const { definitions, diagnostics } = readFlowSources([path], load);
  if (diagnostics.length > 0) throw new FlowDefinitionException(diagnostics);
  return definitions[0]!;
}

function explainEvaluator(diagnostic: Diagnostic, app: AppView | undefined): Diagnostic {
  if (diagnostic.code !== 'unknown-evaluator') return diagnostic;
  if (!app) {
    const suggestion = `${diagnostic.suggestion} If it is the app's own, add --module.`;
    return { ...diagnostic, suggestion };
  }
  if (!app.hasOtherEvaluators) return diagnostic;
  const message =
    'This evaluator cannot be seen without starting the app, so names are not checked';
  const suggestion = 'Add --boot to start it.';
  return { ...diagnostic, severity: 'info', code: 'unverifiable', message, suggestion };
}

/** Reads and verifies the flows at `paths`, or with none the app's own. */
export function survey(paths: readonly string[], app: AppView | undefined, strict?: boolean) {
  if (paths.length === 0 && !app) throw new Misuse('Give a file or folder of flows, or --module');
  const { flowPaths, contestFiles } = setContestsApart(paths, app);
  const read = readFlowSources(paths.length > 0 ? flowPaths : app!.sources, app?.load);
  const { definitions } = read;
  if (definitions.length + read.diagnostics.length + contestFiles.length === 0) {
    throw new Misuse(
      paths.length > 0
        ? `There is no .yaml, .yml or .json file in ${paths.join(', ')}`
        : 'No flow of the app can be seen. Give their folder, or add --boot',
    );
  }
  const written = [...read.partialFlows.map(({ definition }) => definition), ...definitions];
  const others = subFlowsFor(written, paths, app);
  const environment = {
    ...app?.environment,
    strict: strict || app?.environment.strict,
    hasOtherFlows: app?.environment.hasOtherFlows || read.hasOtherFlows,
    partialFlows: read.partialFlows,
    limits: app?.load.limits,
  };
  const verified = verifyDefinitions([...definitions, ...others], environment);
  const unasked = new Set<string | undefined>(others.map(fileOf));
  const seesAll = paths.length === 0 && !environment.hasOtherFlows;
  const names = seesAll ? written.map(({ name }) => name) : undefined;
  const diagnostics = [
    ...(app?.diagnostics ?? []),
    ...(app?.checkRoutes([...definitions, ...others], names) ?? []),
    ...[...read.diagnostics, ...verified.diagnostics]
      .filter(({ file, severity }) => severity === 'error' || !unasked.has(file))
      .map((diagnostic) => explainContestStep(explainEvaluator(diagnostic, app), app))
      .sort(byPlace),
  ];
  return { definitions, diagnostics, verified, contestFiles };
}
