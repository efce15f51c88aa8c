import type { ErrorKind } from '../../../core/src/index.js';
import { descendants, ERROR_CLASSES } from '../../../core/src/internal.js';
import type { CatchEntry, CompiledFlow, StepNode } from '../../../core/src/internal.js';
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

/** Whether the only deadline that could give `FLOW_TIMEOUT` there is the flow's own. */
function hasOnlyOwnDeadline({ flow }: FlowCheck, owner: StepNode | CompiledFlow): boolean {
  if (flow.timeoutMillis === undefined && !flow.timeoutSite) return false;
  const inside = descendants('kind' in owner ? [owner] : owner.steps);
  return !inside.some((node) => node.kind === 'subFlow' || (node.kind === 'run' && node.wait));
}

/** Reports each `catch` entry that no error can reach. */
export function checkCatchEntries(check: FlowCheck): void {
  for (const owner of [...check.flow.nodes, check.flow]) {
    const entries = owner.catch;
    entries?.forEach((entry, index) => {
      const timeout = entry.codes?.indexOf('FLOW_TIMEOUT') ?? -1;
      if (timeout >= 0 && hasOnlyOwnDeadline(check, owner)) {
        check.report({
          severity: 'warning',
          code: 'unreachable-catch',
          message: "No catch takes the flow's own deadline",
          suggestion: 'Race the steps against a sleep, or use finally to clean up.',
          at: [...entry.at, 'codes', timeout],
        });
      }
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
