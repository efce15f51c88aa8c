import { StepExecutionException, type DataRecord } from '../../core/src/index.js';
import { describeValue, isRecord } from '../../core/src/internal.js';

/** Amounts that add up, such as `inputTokens` or `cost`. */
export type Usage = Readonly<Record<string, number>>;

export interface MetricScore {
  /** From 0 to 100. */
  readonly score: number;
  readonly feedback?: string;
  readonly usage?: Usage;
}

export interface MetricCall {
  /** The metric's `criteria`; empty for one that has none. */
  readonly criteria: readonly string[];
  /** Aborted when the team or the contest runs out of time, or is cancelled. */
  readonly signal: AbortSignal;
}

/**
 * Scores a submission.
 *
 * It changes neither value, and stops when `signal` aborts. When it cannot give a true score it
 * throws, which fails the team's round: it never guesses one. What a failed attempt used is counted
 * if the error has it as `details.usage`.
 */
export interface Metric {
  score(
    subject: { readonly task: unknown; readonly submission: unknown },
    call: MetricCall,
  ): MetricScore | Promise<MetricScore>;
}

function refuse(
  code: string,
  source: string,
  key: string,
  accepted: string,
  found: unknown,
): never {
  const shown = typeof found === 'string' ? 'text' : describeValue(found);
  throw new StepExecutionException(`${source} must give ${key} as ${accepted}, but gave ${shown}`, {
    code,
  });
}

/** `source` names the metric or flow in an error message. */
export function readUsage(source: string, usage: unknown): Usage {
  if (usage === undefined || usage === null) return {};
  if (!isRecord(usage)) refuse('INVALID_USAGE', source, 'usage', 'a map of numbers', usage);
  const given = Object.entries(usage).filter(
    ([, amount]) => amount !== undefined && amount !== null,
  );
  for (const [key, amount] of given) {
    if (typeof amount === 'number' && amount >= 0 && amount < Infinity) continue;
    refuse('INVALID_USAGE', source, `usage.${key}`, 'a number, 0 or more', amount);
  }
  return Object.fromEntries(given) as Usage;
}

/** Sorted first, so that neither a sum's rounding nor the keys' order depends on timing. */
export function addUsage(parts: readonly Usage[]): Usage {
  const amounts = parts
    .flatMap((part) => Object.entries(part))
    .sort(([key, amount], [otherKey, other]) =>
      key === otherKey ? amount - other : key < otherKey ? -1 : 1,
    );
  const totals = new Map<string, number>();
  for (const [key, amount] of amounts) totals.set(key, (totals.get(key) ?? 0) + amount);
  return Object.fromEntries(totals);
}

/** A score out of range is an error: clamping it would hide a broken metric. */
export function readScore(source: string, result: unknown): Required<MetricScore> {
  const { score, feedback, usage } = (result ?? {}) as DataRecord;
  if (typeof score !== 'number' || !(score >= 0 && score <= 100)) {
    refuse('INVALID_SCORE', source, 'score', 'a number from 0 to 100', score);
  }
  if (typeof (feedback ?? '') !== 'string')
    refuse('INVALID_SCORE', source, 'feedback', 'text', feedback);
  return { score, feedback: (feedback ?? '') as string, usage: readUsage(source, usage) };
}
