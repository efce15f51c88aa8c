import { replay as replayRun } from '../../../../libs/testing/src/internal.js';
import { viewApp, type AppOptions } from '../load-app.js';
import { Misuse, parseJson, readText, requirePath } from '../misuse.js';
import { readFlowFile, subFlowsFor } from '../survey.js';
import { plural, safe, type Outcome } from '../terminal.js';

export async function replay(
  file: string,
  options: AppOptions & { flow: string },
): Promise<Outcome> {
  const recording = parseJson(JSON.stringify(file), readText(file));
  requirePath(options.flow);
  const app = await viewApp(options);
  const flow = readFlowFile(options.flow, app?.load);
  const flows = subFlowsFor([flow], [options.flow], app);
  const { evaluator, evaluators } = app?.environment ?? {};
  const settings = { flows, evaluator, evaluators, limits: app?.load.limits };
  const report = await replayRun(recording, flow, settings).catch((error: unknown) => {
    // Which is how a malformed recording is refused.
    throw error instanceof TypeError ? new Misuse(`${file}: ${error.message}`) : error;
  });
  const attempts = plural(report.compared, 'attempt');
  const text = report.difference
    ? `The flow differs from the recording after ${attempts}.\n${safe(report.difference.message)}`
    : `The flow matches the recording: ${attempts} compared.`;
  return { exitCode: report.matches ? 0 : 1, json: report, text };
}
