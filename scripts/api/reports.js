import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CompilerState, Extractor } from '@microsoft/api-extractor';
import { entryPointsOf } from './declarations.js';
import { extractorConfig, messageCallback } from './extractor-config.js';

/** The entry points that differ from their reports in api/. `update` rewrites the reports instead. */
export function findStaleReports(root, { update }) {
  const scratch = mkdtempSync(join(tmpdir(), 'bareflow-api-'));
  const entryPoints = entryPointsOf(root).filter(({ types }) => types);
  const configs = entryPoints.map(({ name, types }) =>
    extractorConfig(root, types, {
      apiReport: {
        enabled: true,
        reportFileName: name.replaceAll('/', '-'),
        reportFolder: join(root, 'api'),
        reportTempFolder: scratch,
        // A type that an export mentions is a promise too, whether or not it is exported.
        includeForgottenExports: true,
      },
    }),
  );
  const additionalEntryPoints = entryPoints.map(({ types }) => types);
  const compilerState = CompilerState.create(configs[0], { additionalEntryPoints });
  const failed = entryPoints.filter((_, index) => {
    const options = { localBuild: update, compilerState, messageCallback };
    const { apiReportChanged, errorCount } = Extractor.invoke(configs[index], options);
    return errorCount > 0 || (apiReportChanged && !update);
  });
  rmSync(scratch, { recursive: true });

  return failed.map(({ name }) => name);
}
