import { segmentsOf } from '../../../core/src/internal.js';
import type { Decision, Outcome, Plan, StepNode } from '../../../core/src/internal.js';
import { attemptKindOf, isEffectRecord, NodeIndex } from '../../../durable/src/internal.js';
import type { ArchivedAttempt, JournalRecord, RunHeader } from '../../../durable/src/internal.js';
import type { ReadRecord } from '../read-records.js';

// Version 0.1.0 archived the trace of an executed run without the kind of each attempt or what was
// decided after it. This file works both out from the flow, by the rules of that version.

const isAttempt = (record: JournalRecord): record is ArchivedAttempt => isEffectRecord(record);

export const isLegacyArchive = (run: RunHeader, records: readonly ReadRecord[]): boolean =>
  run.archived && records.some(({ record }) => isAttempt(record) && !record.exact);

/** Gives the records with the kinds and decisions that a durable run would have stored. */
export function completeLegacyArchive(
  run: RunHeader,
  plan: Plan,
  records: readonly ReadRecord[],
): ReadRecord[] {
  const outcomes = records.flatMap(({ record }) => (isAttempt(record) ? record.outcome : []));
  const nodes = new NodeIndex(plan);
  const decisions = new Decisions(run, plan, nodes, outcomes);
  return records.map((each) => {
    const { record } = each;
    const node = isAttempt(record) && nodes.at(record.path);
    if (!node) return each;
    const kind = attemptKindOf(node, record.outcome);
    const decision = decisions.after(record.outcome, node, kind === 'note');
    return { ...each, record: { ...record, kind, outcome: { ...record.outcome, decision } } };
  });
}

const keyOf = ({ compensation, path }: Outcome): string => `${compensation}:${path}`;

class Decisions {
  private readonly lastAttempts = new Map<string, number>();
  /** The steps that have had the one further attempt that `onError: RETRY` gives. */
  private readonly onErrorRetried = new Set<string>();
  /** When the first step inside each block began, by the block's path. */
  private readonly blockStarts = new Map<string, number>();
  /** The archive does not say when the run was cancelled, only that it was no later than this. */
  private cancelledBy = Infinity;

  constructor(
    private readonly run: RunHeader,
    private readonly plan: Plan,
    private readonly nodes: NodeIndex,
    outcomes: readonly Outcome[],
  ) {
    let lastEnd = -Infinity;
    for (const outcome of outcomes) {
      const { path, attempt, compensation, startTime, endTime, error } = outcome;
      this.lastAttempts.set(keyOf(outcome), attempt);
      if (compensation) continue;
      lastEnd = Math.max(lastEnd, endTime);
      if (error?.code === 'CANCELLED') this.cancelledBy = Math.min(this.cancelledBy, endTime);
      for (const block of blockPaths(path)) {
        this.blockStarts.set(block, Math.min(this.blockStarts.get(block) ?? Infinity, startTime));
      }
    }
    this.cancelledBy = run.status === 'cancelled' ? Math.min(this.cancelledBy, lastEnd) : Infinity;
  }

  /** Must be asked about the attempts of a step in their order. */
  after(outcome: Outcome, node: StepNode, isNote: boolean): Decision {
    const { error, attempt, compensation, rawOutput, mappedOutput } = outcome;
    if (!error) return 'proceed';
    const wasRetried = attempt < this.lastAttempts.get(keyOf(outcome))!;
    if (compensation) return wasRetried ? 'retry' : 'fail';

    const { onError } = node;
    if (onError?.output && !mappedOutput && error.code === 'FALLBACK_FAILED') return 'fail';
    const withoutRetry = onError?.action === 'CONTINUE' ? 'proceed' : 'fail';
    const returned = node.kind === 'call' && (rawOutput || error.code === 'UNUSABLE_OUTPUT');
    if (isNote || returned) return withoutRetry;

    // The output of `onError` is applied to no interrupted attempt.
    if (!wasRetried && !mappedOutput && this.wasInterrupted(outcome, node)) return 'interrupted';
    const maxAttempts = node.kind === 'call' ? (node.retry?.maxAttempts ?? 1) : 1;
    if (error.kind !== 'business' && attempt < maxAttempts) return 'retry';
    if (onError?.action !== 'RETRY' || this.onErrorRetried.has(outcome.path)) return withoutRetry;
    this.onErrorRetried.add(outcome.path);
    return 'onErrorRetry';
  }

  /** A call that is aborted may fail with an error of its own, so the time decides too. */
  private wasInterrupted({ path, error, endTime }: Outcome, node: StepNode): boolean {
    if (error?.code === 'INTERRUPTED' && node.kind !== 'call') return true;
    const deadline = this.deadlineOf(path);
    if (error?.code === 'FLOW_TIMEOUT' && deadline !== Infinity) return true;
    return endTime >= Math.min(deadline, this.cancelledBy);
  }

  /** The earliest deadline of the flows that enclose a step. */
  private deadlineOf(path: string): number {
    const blocks = this.nodes.along(path);
    const ofSubFlows = blockPaths(path).map((blockPath, depth) => {
      const block = blocks[depth];
      const timeoutMillis = block?.kind === 'subFlow' ? block.target()?.timeoutMillis : undefined;
      return this.blockStarts.get(blockPath)! + (timeoutMillis ?? Infinity);
    });
    return Math.min(this.run.createdAt + (this.plan.root.timeoutMillis ?? Infinity), ...ofSubFlows);
  }
}

/** `a/b[2]/c` gives `a` and `a/b[2]`. */
function blockPaths(path: string): string[] {
  const segments = segmentsOf(path).slice(0, -1);
  return segments.map((_segment, depth) => segments.slice(0, depth + 1).join('/'));
}
