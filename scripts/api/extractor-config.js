import { join } from 'node:path';
import { ExtractorConfig } from '@microsoft/api-extractor';
import { COMPILER_OPTIONS } from './declarations.js';

/** API Extractor's settings for the file `entry` of the package in `root`. `outputs` is what to write. */
export function extractorConfig(root, entry, outputs) {
  const compilerOptions = { ...COMPILER_OPTIONS, skipLibCheck: true };
  return ExtractorConfig.prepare({
    packageJsonFullPath: join(root, 'package.json'),
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: entry,
      newlineKind: 'lf',
      compiler: { overrideTsconfig: { compilerOptions, files: [entry] } },
      messages: {
        compilerMessageReporting: { default: { logLevel: 'error' } },
        extractorMessageReporting: { default: { logLevel: 'none' } },
        tsdocMessageReporting: { default: { logLevel: 'none' } },
      },
      ...outputs,
    },
  });
}

/** Leaves out API Extractor's progress messages, and keeps its errors. */
export function messageCallback(message) {
  message.handled = message.messageId.startsWith('console-');
}
