// Compares each entry point of the built package with its report in api/. With --update it
// rewrites the reports instead.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CompilerState, Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const root = fileURLToPath(new URL('..', import.meta.url));
const update = process.argv.includes('--update');
const scratch = mkdtempSync(join(tmpdir(), 'bareflow-api-'));
const packageJsonFullPath = join(root, 'package.json');
const { exports } = JSON.parse(readFileSync(packageJsonFullPath, 'utf8'));

const entryPoints = Object.entries(exports)
  .filter(([, target]) => target.import)
  .map(([subpath, target]) => ({
    name: `bareflow${subpath.slice(1).replaceAll('/', '-')}`,
    types: join(root, target.import.replace(/\.js$/, '.d.ts')),
  }));
const files = entryPoints.map(({ types }) => types);

const configOf = ({ name, types }) =>
  ExtractorConfig.prepare({
    packageJsonFullPath,
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: types,
      newlineKind: 'lf',
      compiler: {
        overrideTsconfig: {
          compilerOptions: {
            target: 'es2023',
            module: 'nodenext',
            strict: true,
            skipLibCheck: true,
            types: ['node'],
          },
          files,
        },
      },
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: join(root, 'api'),
        reportTempFolder: scratch,
        // A type that an export mentions is a promise too, whether or not it is exported.
        includeForgottenExports: true,
      },
      messages: {
        compilerMessageReporting: { default: { logLevel: 'error' } },
        extractorMessageReporting: { default: { logLevel: 'none' } },
        tsdocMessageReporting: { default: { logLevel: 'none' } },
      },
    },
  });

const configs = entryPoints.map(configOf);
const compilerState = CompilerState.create(configs[0], { additionalEntryPoints: files });
const messageCallback = (message) => {
  message.handled = message.messageId.startsWith('console-');
};
const failed = entryPoints.filter((_, index) => {
  const options = { localBuild: update, compilerState, messageCallback };
  const { apiReportChanged, errorCount } = Extractor.invoke(configs[index], options);
  return errorCount > 0 || (apiReportChanged && !update);
});
rmSync(scratch, { recursive: true });

if (failed.length > 0) {
  console.error(
    `The public API differs from its report: ${failed.map(({ name }) => name).join(', ')}.`,
  );
  console.error('If that is meant, run "npm run api -- --update" and commit the files in api/.');
  process.exitCode = 1;
} else console.log(`${entryPoints.length} API reports are up to date.`);
