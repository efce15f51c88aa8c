import {
  CONTEST_MODULE,
  isContestFile,
  loadContests,
  verifyContests,
} from '../../../libs/contest/src/internal.js';
import type { Diagnostic, FlowDefinition } from '../../../libs/core/src/index.js';
import { resolveLimits } from '../../../libs/platform/src/internal.js';
import { FlowFileFinder, readFlowSources } from '../../../libs/runtime/src/internal.js';
import type { AppView } from '../../../src/tooling/index.js';
import { previews } from './load-app.js';

/** `flowPaths` are the `paths` themselves, unless there is a contest among their files. */
export function setContestsApart(paths: readonly string[], app: AppView | undefined) {
  const limits = resolveLimits(app?.load.limits);
  const flowFiles: string[] = [];
  const contestFiles: string[] = [];
  // What cannot be read is left for the reader of flows to report.
  const finder = new FlowFileFinder(({ file }) => flowFiles.push(file!));
  for (const path of paths) {
    for (const { file, bytes } of finder.find(path)) {
      (isContestFile(file, bytes, limits) ? contestFiles : flowFiles).push(file);
    }
  }
  return { flowPaths: contestFiles.length > 0 ? flowFiles : paths, contestFiles };
}

/** Models are not checked, and an unknown flow is a mistake only where the app's are all known. */
export async function checkContests(
  files: readonly string[],
  given: readonly FlowDefinition[],
  app: AppView | undefined,
): Promise<Diagnostic[]> {
  if (files.length === 0) return [];
  const own = readFlowSources(app?.sources ?? [], app?.load);
  const flows = new Map([...own.definitions, ...given].map((flow) => [flow.name, flow]));
  const limits = resolveLimits(app?.load.limits);
  return verifyContests(loadContests(files, limits), {
    limits,
    flows: { resolve: (name) => flows.get(name), names: () => [...flows.keys()] },
    hasOtherFlows: !app || app.environment.hasOtherFlows || own.diagnostics.length > 0,
    catalog: app?.environment.catalog,
  });
}

/** The step module of contests is made by a factory. */
export function explainContestStep(diagnostic: Diagnostic, app: AppView | undefined): Diagnostic {
  const { code, message } = diagnostic;
  const namesContests = code === 'unknown-module' && message.endsWith(` "${CONTEST_MODULE}"`);
  if (!namesContests || !app || !previews.has(app)) return diagnostic;
  return {
    ...diagnostic,
    severity: 'info',
    code: 'unverifiable',
    message: 'Contests cannot be seen without starting the app, so this step is not checked',
    suggestion: 'Add --boot to start it.',
  };
}
