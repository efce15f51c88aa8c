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

/** `flowPaths` are the `paths` themselves, unless there is a contest among their files. */
export function separateContests(paths: readonly string[], app: AppView | undefined) {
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

/** Model names are not checked. An unknown flow is an error only if all the app's flows are known. */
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

/** The step module of contests comes from a factory, so a preview of the app does not have it. */
export function explainContestStep(diagnostic: Diagnostic, app: AppView | undefined): Diagnostic {
  const { code, message } = diagnostic;
  const namesContests = code === 'unknown-module' && message.endsWith(` "${CONTEST_MODULE}"`);
  if (!namesContests || !app?.isPreview) return diagnostic;
  return {
    ...diagnostic,
    severity: 'info',
    code: 'unverifiable',
    message: 'Contests cannot be seen without starting the app, so this step is not checked',
    suggestion: 'Add --boot to start it.',
  };
}
