import { FlowDefinitionException, type Diagnostic } from '../../../../libs/core/src/index.js';
import { checkContests } from '../contests.js';
import { formatFindings } from '../findings.js';
import { viewApp, type AppOptions } from '../load-app.js';
import { requirePath } from '../arguments.js';
import { verifyPaths } from '../verify-paths.js';
import { plural, type CommandResult } from '../terminal.js';

function report(diagnostics: readonly Diagnostic[], heading?: string): CommandResult {
  const exitCode = diagnostics.some(({ severity }) => severity !== 'info') ? 1 : 0;
  return { exitCode, json: { diagnostics }, text: formatFindings(diagnostics, heading) };
}

export async function check(
  paths: string[],
  options: AppOptions & { strict?: boolean },
): Promise<CommandResult> {
  paths.forEach(requirePath);
  try {
    const app = await viewApp(options);
    const { definitions, diagnostics, contestFiles } = verifyPaths(paths, app, options.strict);
    diagnostics.push(...(await checkContests(contestFiles, definitions, app)));
    const contests =
      contestFiles.length > 0 ? ` and ${plural(contestFiles.length, 'contest')}` : '';
    const scope = app ? '' : ' (their steps need --module)';
    return report(
      diagnostics,
      `Verified ${plural(definitions.length, 'flow')}${contests}${scope}: `,
    );
  } catch (error) {
    if (error instanceof FlowDefinitionException) return report(error.diagnostics);
    throw error;
  }
}
