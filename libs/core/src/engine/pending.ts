import type { PendingRequest } from '../journal/journal.js';
import type { Answer, DelayRequest, Request, UndoingRequest, Work } from '../journal/requests.js';
import type { Outcome } from '../trace/entry.js';
import type { Resumable, Suspension } from './fiber.js';
import type { Frame } from './frame.js';
import type { StopSignal } from './scope.js';

/** The interpreter's side of a request. Yielding one asks the journal, and gives the outcome. */
export abstract class Pending<Asked extends Request> implements PendingRequest, Suspension {
  private fiber: Resumable | undefined;

  constructor(
    protected readonly frame: Frame,
    readonly request: Asked,
  ) {}

  get stop(): StopSignal {
    return this.frame.scope;
  }

  abstract begin(inDoubt: boolean): Work | undefined;

  abstract end(answer: Answer | undefined): Outcome | null;

  resetRetries(): void {}

  suspend(fiber: Resumable): void {
    this.fiber = fiber;
    this.frame.run.journal.ask(this);
  }

  resume(outcome: Outcome | null): void {
    this.fiber!.resume(outcome);
  }
}

/** A wait that has no trace entry. Its record says only that it has ended. */
export class Pause extends Pending<DelayRequest | UndoingRequest> {
  constructor(
    frame: Frame,
    request: DelayRequest | UndoingRequest,
    private readonly work: Work,
  ) {
    super(frame, request);
  }

  begin(): Work {
    return this.work;
  }

  end(): null {
    return null;
  }
}
