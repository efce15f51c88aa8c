import type { Run } from '../../../core/src/internal.js';
import { isTroubled, type RecordedMark, type Recording } from './recording.js';
import type { OpenRequest, ReplayJournal } from './replay-journal.js';
import type { Move, Scheduler } from './scheduler.js';

/** The marks that answer no request. */
const FROM_OUTSIDE = ['cancel', 'deadline', 'retry'];

/** For the export of a durable run: everything happens in the order of its records. */
export class RecordedOrder implements Scheduler {
  readonly troubled: boolean;
  /** Latest first, so that the next one is taken off the end. */
  private readonly marks: RecordedMark[];

  constructor(
    private readonly run: Run,
    private readonly journal: ReplayJournal,
    recording: Recording,
  ) {
    this.troubled = isTroubled(recording);
    this.marks = (recording.marks ?? [])
      .filter(({ kind }) => FROM_OUTSIDE.includes(kind))
      .sort((one, other) => other.seq - one.seq);
  }

  nextMove(): Move | undefined {
    let first: OpenRequest | undefined;
    for (const open of this.journal.open) if (!first || open.seq! < first.seq!) first = open;
    const mark = this.marks.at(-1);
    if (!mark || (first && first.seq! < mark.seq)) return first?.finish;
    return () => this.apply(this.marks.pop()!);
  }

  private apply({ kind, path }: RecordedMark): void {
    const { open, deadlines } = this.journal;
    if (kind === 'cancel') this.run.cancel();
    else if (kind === 'retry') for (const { pending } of open) pending.resetRetries();
    else [...deadlines].find((deadline) => deadline.path === path)?.expire();
  }
}
