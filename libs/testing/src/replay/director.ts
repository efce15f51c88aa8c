import { runFlow, spawn, type RunResult, type Run } from '../../../core/src/internal.js';
import type { Guesses } from './guesses.js';
import type { Recording } from './recording.js';
import { leafOf } from './reenact.js';
import type { Deadline, OpenAttempt, ReplayJournal } from './replay-journal.js';

type Move = () => void;

/** Time that a run may spend before its first entry, or after its last. */
const UNSEEN_MILLIS = 100;

const isWithin = (path: string, block: string): boolean =>
  block === '' || path.startsWith(`${block}/`);

/** Ends a run's attempts in the order of their recorded times, with its deadlines and cancellation. */
export class Director {
  /** Whether anything went wrong in the run. If not, the order of events is of no consequence. */
  troubled: boolean;
  private attemptsLeft: number;

  constructor(
    private readonly run: Run,
    private readonly journal: ReplayJournal,
    private readonly recording: Recording,
    private readonly guesses: Guesses,
  ) {
    const { status, entries } = recording;
    this.troubled = status !== 'completed' || entries.some(({ error }) => error);
    this.attemptsLeft = entries.filter(({ compensation }) => !compensation).length;
  }

  play(): RunResult {
    const { run, journal } = this;
    const ending: RunResult[] = [];
    spawn(runFlow(run), (conclusion) => ending.push(conclusion), run.crash);
    while (ending.length === 0) {
      const move = this.nextMove();
      if (move) move();
      else {
        journal.close();
        run.cancel();
      }
      journal.dismissStrangers();
      if (!move && ending.length === 0) throw new Error('The replayed run did not come to an end');
    }
    return ending[0]!;
  }

  private nextMove(): Move | undefined {
    const attempts = this.earliestAttempts();
    const [next] = attempts;
    const time = next?.entry.endTime ?? this.horizon();
    const deadlines = this.possibleDeadlines(time, next);
    const cancels = this.mayCancel() ? [() => this.run.cancel()] : [];
    const ring = (deadline: Deadline) => () => {
      this.troubled = true;
      deadline.ring();
    };
    const finish = (attempt: OpenAttempt) => () => {
      if (!attempt.entry.compensation) this.attemptsLeft--;
      attempt.finish();
    };
    const [rings, finishes] = [deadlines.map(ring), attempts.map(finish)];
    const cancelled = this.recording.status === 'cancelled';

    if (!next) {
      const moves = [...rings, ...cancels];
      if (moves.length === 0) return undefined;
      const idle = this.recording.ended ? [...moves, undefined] : [undefined, ...moves];
      return this.guesses.pick('standstill', idle);
    }
    const topic = `before ${next.slot.kind} ${next.entry.attempt} ${next.entry.path}`;
    const due = deadlines.findIndex(
      (deadline) => deadline.at < time || this.wasCutShort(next, 'FLOW_TIMEOUT', deadline.path),
    );
    const last = cancelled && this.attemptsLeft === 1 && !next.entry.compensation;
    const cancelFirst = last || this.wasCutShort(next, 'CANCELLED', '');
    const likeliest = rings[due] ?? (cancelFirst ? cancels[0] : undefined) ?? finishes[0]!;
    const others = [...(this.troubled ? finishes : [finishes[0]!]), ...rings, ...cancels];
    return this.guesses.pick(topic, [...new Set([likeliest, ...others])]);
  }

  /** Of those that ended at once, the failures come last, as they may stop the others. */
  private earliestAttempts(): OpenAttempt[] {
    const open = [...this.journal.open];
    const time = open.reduce((first, { entry }) => Math.min(first, entry.endTime), Infinity);
    const rank = ({ entry: { error } }: OpenAttempt) =>
      !error ? 0 : ['CANCELLED', 'FLOW_TIMEOUT', 'INTERRUPTED'].includes(error.code ?? '') ? 2 : 1;
    return open
      .filter(({ entry }) => entry.endTime === time)
      .sort((one, other) => rank(one) - rank(other));
  }

  /** How late it can have become with no attempt under way. */
  private horizon(): number {
    const { journal } = this;
    let time = Math.max(journal.now(), journal.delayedUntil) + UNSEEN_MILLIS;
    for (const { startTime } of journal.unreached) time = Math.min(time, startTime);
    return time;
  }

  private possibleDeadlines(time: number, next: OpenAttempt | undefined): Deadline[] {
    const { status, ended } = this.recording;
    const possible = ({ path, at }: Deadline) => {
      if (path === '' && ended && status !== 'failed') return false;
      if (next && this.wasCutShort(next, 'FLOW_TIMEOUT', path)) return true;
      return at <= time + (path === '' && next ? UNSEEN_MILLIS : 0);
    };
    return [...this.journal.deadlines].filter(possible).sort((one, other) => one.at - other.at);
  }

  private mayCancel(): boolean {
    const { status, ended } = this.recording;
    return (status === 'cancelled' || !ended) && !this.run.scope.abortedBy;
  }

  private wasCutShort({ slot, entry }: OpenAttempt, code: string, block: string): boolean {
    if (entry.error?.code !== code || !isWithin(entry.path, block)) return false;
    const leaf = leafOf(slot);
    return leaf !== undefined && !leaf.frame.scope.abortedBy;
  }
}
