import { compareRanks, type Run } from '../../../core/src/internal.js';
import type { ChoicePoints } from './choice-points.js';
import { INTERRUPTIONS } from './recorded-answer.js';
import { isTroubled, type RecordedEntry, type Recording } from './recording.js';
import type { OpenDeadline, OpenRequest, ReplayJournal } from './replay-journal.js';
import type { Move, Scheduler } from './scheduler.js';

/** Without marks in the recording, only attempts stay open. */
type OpenAttempt = OpenRequest & { readonly entry: RecordedEntry };

/** Time that a run may spend before its first entry, or after its last. */
const UNSEEN_MILLIS = 100;

const isWithin = (path: string, block: string): boolean =>
  block === '' || path.startsWith(`${block}/`);

/**
 * For a recording that has only times, as a `FlowResult` does. Attempts end in the order of their
 * times. Ties, and the moments of a deadline or a cancellation, are choice points.
 */
export class InferredOrder implements Scheduler {
  troubled: boolean;

  constructor(
    private readonly run: Run,
    private readonly journal: ReplayJournal,
    private readonly recording: Recording,
    private readonly choices: ChoicePoints,
  ) {
    this.troubled = isTroubled(recording);
  }

  nextMove(): Move | undefined {
    const attempts = this.earliestAttempts();
    const [next] = attempts;
    const time = next?.entry.endTime ?? this.latestTime();
    const deadlines = this.possibleDeadlines(time, next);
    const cancels = this.mayCancel() ? [() => this.run.cancel()] : [];
    const expire = (deadline: OpenDeadline) => () => {
      this.troubled = true;
      deadline.expire();
    };
    const [expiries, finishes] = [deadlines.map(expire), attempts.map(({ finish }) => finish)];
    const cancelled = this.recording.status === 'cancelled';

    if (!next) {
      const moves = [...expiries, ...cancels];
      if (moves.length === 0) return undefined;
      const idle = this.recording.ended ? [...moves, undefined] : [undefined, ...moves];
      return this.choices.pick('nothing open', idle);
    }
    const topic = `before ${next.pending.request.kind} ${next.entry.attempt} ${next.entry.path}`;
    const due = deadlines.findIndex(
      (deadline) => deadline.until < time || this.awaitsAbort(next, 'FLOW_TIMEOUT', deadline.path),
    );
    const last = cancelled && this.isLastAttempt(next);
    const cancelFirst = last || this.awaitsAbort(next, 'CANCELLED', '');
    const likeliest = expiries[due] ?? (cancelFirst ? cancels[0] : undefined) ?? finishes[0]!;
    const others = [
      ...(this.troubled || this.run.plan.hasRace ? finishes : [finishes[0]!]),
      ...expiries,
      ...cancels,
    ];
    return this.choices.pick(topic, [...new Set([likeliest, ...others])]);
  }

  /** Of those that ended at once, the failures come last, as they may stop the others. A race's tie goes to the first written. */
  private earliestAttempts(): OpenAttempt[] {
    const open = [...this.journal.open] as OpenAttempt[];
    const time = open.reduce((first, { entry }) => Math.min(first, entry.endTime), Infinity);
    const rank = ({ entry: { error } }: OpenAttempt) =>
      !error ? 0 : INTERRUPTIONS.includes(error.code ?? '') ? 2 : 1;
    return open
      .filter(({ entry }) => entry.endTime === time)
      .sort(
        (one, other) =>
          rank(one) - rank(other) || compareRanks(one.pending.stop.rank, other.pending.stop.rank),
      );
  }

  /** Whether only compensations are left to end after it. */
  private isLastAttempt({ entry }: OpenAttempt): boolean {
    const { open, unreached } = this.journal;
    for (const each of unreached) if (!each.compensation) return false;
    for (const each of open) if (each.entry !== entry && !each.entry!.compensation) return false;
    return !entry.compensation;
  }

  /** How late it can have become with no attempt under way. */
  private latestTime(): number {
    const { journal } = this;
    let time = Math.max(journal.now(), journal.delayedUntil) + UNSEEN_MILLIS;
    for (const { startTime } of journal.unreached) time = Math.min(time, startTime);
    return time;
  }

  private possibleDeadlines(time: number, next: OpenAttempt | undefined): OpenDeadline[] {
    const { status, ended } = this.recording;
    const possible = ({ path, until }: OpenDeadline) => {
      if (path === '' && ended && status !== 'failed') return false;
      if (next && this.awaitsAbort(next, 'FLOW_TIMEOUT', path)) return true;
      return until <= time + (path === '' && next ? UNSEEN_MILLIS : 0);
    };
    return [...this.journal.deadlines]
      .filter(possible)
      .sort((one, other) => one.until - other.until);
  }

  private mayCancel(): boolean {
    const { status, ended } = this.recording;
    return (status === 'cancelled' || !ended) && !this.run.scope.abortedBy;
  }

  /** Whether the attempt ended by an abort that has not yet happened in the replay. */
  private awaitsAbort({ pending, entry }: OpenAttempt, code: string, block: string): boolean {
    if (entry.error?.code !== code || !isWithin(entry.path, block)) return false;
    return pending.request.kind !== 'note' && !pending.stop.abortedBy;
  }
}
