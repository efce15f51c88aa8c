import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { FlowDefinitionException } from '../../../../libs/core/src/index.js';
import { messageOf } from '../../../../libs/core/src/internal.js';
import { DECLARATIONS_HEADER, toDeclarations } from '../../../../libs/analysis/src/internal.js';
import { countOf } from '../findings.js';
import { viewApp, type AppOptions } from '../load-app.js';
import { Misuse, requirePath } from '../misuse.js';
import { survey } from '../survey.js';
import { plural, safe, showDiagnostic, type Outcome } from '../terminal.js';

function write(file: string, text: string): void {
  try {
    const old = existsSync(file) ? readFileSync(file, 'utf8') : '';
    if (old.trim() !== '' && !old.includes(DECLARATIONS_HEADER)) {
      throw new Error('it holds something else. Choose another name, or delete it');
    }
    // A watching compiler would start again for nothing.
    if (old === text) return;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw new Misuse(`Cannot write ${JSON.stringify(file)}: ${messageOf(error)}`);
  }
}

export async function types(
  paths: string[],
  options: AppOptions & { out?: string },
): Promise<Outcome> {
  paths.forEach(requirePath);
  const app = await viewApp(options);
  const { definitions, diagnostics, verified } = survey(paths, app);
  if (countOf(diagnostics, 'error') > 0) throw new FlowDefinitionException(diagnostics);
  const declarations = toDeclarations(definitions, verified, app?.environment.catalog);
  const { out } = options;
  const json = { declarations, file: out, diagnostics };
  const remarks = diagnostics.filter(({ code }) => code !== 'needs-input').map(showDiagnostic);
  if (out !== undefined) write(out, declarations);
  const text =
    out === undefined
      ? declarations.trimEnd()
      : `Wrote the types of ${plural(definitions.length, 'flow')} to ${safe(out)}`;
  return { exitCode: 0, json, text, remarks: remarks.join('\n\n') };
}
