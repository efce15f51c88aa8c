import { FlowDefinitionException, type Diagnostic } from '../../../../libs/core/src/index.js';
import { checkContests } from '../contests.js';
import { showFindings } from '../findings.js';
import { viewApp, type AppOptions } from '../load-app.js';
import { requirePath } from '../misuse.js';
import { survey } from '../survey.js';
import { plural, type Outcome } from '../terminal.js';

function report(diagnostics: readonly Diagnostic[], heading?: string): Outcome {
  const exitCode = diagnostics.some(({ severity }) => severity !== 'info') ? 1 : 0;
  return { exitCode, json: { diagnostics }, text: showFindings(diagnostics, heading) };
}

export async function check(
  paths: string[],
  options: AppOptions & { strict?: boolean },
): Promise<Outcome> {
  paths.forEach(requirePath);
  try {
    const app = await viewApp(options);
    const { definitions, diagnostics, contestFiles } = survey(paths, app, options.strict);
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
