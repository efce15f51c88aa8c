import type { ErrorKind } from '../../../core/src/index.js';
import { ERROR_CLASSES, type CatchEntry } from '../../../core/src/internal.js';
import type { FlowCheck } from './flow-check.js';

const EVERY_KIND = Object.keys(ERROR_CLASSES) as ErrorKind[];

/** Which errors an entry takes. */
type ErrorFilter = Partial<Pick<CatchEntry, 'codes' | 'kinds'>>;

/** Whether these entries, between them, take every error that the filter lets through. */
function takeAllOf(entries: readonly CatchEntry[], { codes, kinds }: ErrorFilter): boolean {
  return (kinds ?? EVERY_KIND).every((kind) => {
    const takers = entries.filter((entry) => entry.kinds?.includes(kind) ?? true);
    if (takers.some((entry) => !entry.codes)) return true;
    return codes?.every((code) => takers.some((entry) => entry.codes?.includes(code))) ?? false;
  });
}

export const takesEveryError = (entries: readonly CatchEntry[] | undefined): boolean =>
  entries !== undefined && takeAllOf(entries, {});

/** Reports each `catch` entry that the entries before it leave no error for. */
export function checkCatchEntries(check: FlowCheck): void {
  for (const { catch: entries } of [...check.flow.nodes, check.flow]) {
    entries?.forEach((entry, index) => {
      if (!takeAllOf(entries.slice(0, index), entry)) return;
      check.report({
        severity: 'warning',
        code: 'unreachable-catch',
        message: 'This entry never applies: each error that it matches is taken by an earlier one',
        suggestion: 'The first entry that matches takes the error, so put the narrower one first.',
        at: entry.at,
      });
    });
  }
}
