import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { FlowDefinitionException } from '../../../../libs/core/src/index.js';
import { messageOf } from '../../../../libs/core/src/internal.js';
import { DECLARATIONS_HEADER, toDeclarations } from '../../../../libs/analysis/src/internal.js';
import { countOf } from '../findings.js';
import { viewApp, type AppOptions } from '../load-app.js';
import { UsageError, requirePath } from '../arguments.js';
import { verifyPaths } from '../verify-paths.js';
import { plural, escapeLine, formatFinding, type CommandResult } from '../terminal.js';

function write(file: string, text: string): void {
  try {
    const old = existsSync(file) ? readFileSync(file, 'utf8') : '';
    if (old.trim() !== '' && !old.includes(DECLARATIONS_HEADER)) {
      throw new Error('it holds something else. Choose another name, or delete it');
    }
    // Writing the same text again would make a watching compiler rebuild.
    if (old === text) return;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw new UsageError(`Cannot write ${JSON.stringify(file)}: ${messageOf(error)}`);
  }
}

export async function types(
  paths: string[],
  options: AppOptions & { out?: string },
): Promise<CommandResult> {
  paths.forEach(requirePath);
  const app = await viewApp(options);
  const { definitions, diagnostics, verified } = verifyPaths(paths, app);
  if (countOf(diagnostics, 'error') > 0) throw new FlowDefinitionException(diagnostics);
  const declarations = toDeclarations(definitions, verified, app?.environment.catalog);
  const { out } = options;
  const json = { declarations, file: out, diagnostics };
  const stderr = diagnostics.filter(({ code }) => code !== 'needs-input').map(formatFinding);
  if (out !== undefined) write(out, declarations);
  const text =
    out === undefined
      ? declarations.trimEnd()
      : `Wrote the types of ${plural(definitions.length, 'flow')} to ${escapeLine(out)}`;
  return { exitCode: 0, json, text, stderr: stderr.join('\n\n') };
}
