import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Diagnostic } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';

const FLOW_FILE = /\.(ya?ml|json)$/i;

const MISSING_SOURCE_HINT =
  'A relative path starts at the working directory. A build does not copy YAML by itself: list ' +
  'the files under compilerOptions.assets in nest-cli.json and give their path in the build, or ' +
  'add a line such as "COPY flows ./flows" to the Dockerfile.';

export function unreadable(file: string, error: unknown): Diagnostic {
  const message = `Cannot read ${resolve(file)}: ${messageOf(error)}`;
  return { severity: 'error', code: 'unreadable-source', message, file };
}

function missing(file: string): Diagnostic {
  const message = `There is no folder or file of flows at ${resolve(file)}`;
  return {
    severity: 'error',
    code: 'missing-source',
    message,
    suggestion: MISSING_SOURCE_HINT,
    file,
  };
}

/** Finds flow files, each once however many paths and links lead to it. */
export class FlowFileFinder {
  readonly #seen = new Set<string>();

  constructor(private readonly report: (diagnostic: Diagnostic) => void) {}

  /** `isExplicit` is true for a path that the user gave, and false for one found in a folder. */
  *find(path: string, isExplicit = true): Generator<{ file: string; bytes: number }> {
    const wanted = isExplicit || FLOW_FILE.test(path);
    try {
      const stats = statSync(path);
      if (!stats.isDirectory() && !wanted) return;
      const real = realpathSync(path);
      if (this.#seen.has(real)) return;
      this.#seen.add(real);
      if (stats.isFile()) return yield { file: path, bytes: stats.size };
      if (!stats.isDirectory()) return this.report(unreadable(path, 'it is not a regular file'));
      // Hidden entries are editors' lock files, and the versions inside a Kubernetes ConfigMap.
      for (const name of readdirSync(path).sort()) {
        if (name.startsWith('.') || name === 'node_modules') continue;
        yield* this.find(join(path, name), false);
      }
    } catch (error) {
      const absent = (error as NodeJS.ErrnoException).code === 'ENOENT';
      if (absent && isExplicit) this.report(missing(path));
      else if (wanted || !absent) this.report(unreadable(path, error));
    }
  }
}
