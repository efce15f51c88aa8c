/**
 * The interpreter is made of generators rather than async functions. Between two suspensions it
 * runs synchronously, so the order in which it is resumed decides everything that a run does, and
 * a journal that repeats this order repeats the run.
 */
export type Task<Value> = Generator<Suspension, Value, unknown>;

export interface Resumable {
  /** Gives the task the value of its `yield`. */
  resume(value?: unknown): void;
}

/** What a task yields. It resumes the task once, either inside `suspend` or later. */
export interface Suspension {
  suspend(fiber: Resumable): void;
}

/**
 * Drives one task. Yielding a fiber runs its task and gives the result. Unlike `yield*`, that does
 * not pass each resumption through all the enclosing tasks.
 */
export class Fiber implements Suspension, Resumable {
  private parent: Resumable | undefined = undefined;
  private running = false;
  private ready = false;
  private value: unknown = undefined;

  /** `crash` gets what the task throws, which is a bug. */
  constructor(
    private readonly task: Task<unknown>,
    private readonly crash: (error: unknown) => void,
  ) {}

  suspend(parent: Resumable): void {
    this.parent = parent;
    this.resume();
  }

  resume(value?: unknown): void {
    this.value = value;
    this.ready = true;
    // A loop rather than recursion, so that many answers given at once cannot overflow the stack.
    if (this.running) return;
    this.running = true;
    try {
      while (this.ready) {
        this.ready = false;
        const next = this.task.next(this.value);
        if (next.done) this.parent!.resume(next.value);
        else next.value.suspend(this);
      }
    } catch (error) {
      this.crash(error);
    }
    this.running = false;
  }
}

/** Runs `task` up to its first suspension, and on from each. */
export function spawn<Value>(
  task: Task<Value>,
  finish: (value: Value) => void,
  crash: (error: unknown) => void,
): void {
  new Fiber(task, crash).suspend({ resume: finish });
}

/** Starts a task beside the current one. Yielding what this gives waits for its end. */
export function start(task: Task<void>, crash: (error: unknown) => void): Suspension {
  let ended = false;
  let waiting: Resumable | undefined;
  const finish = () => {
    ended = true;
    waiting?.resume();
  };
  spawn(task, finish, crash);
  return { suspend: (fiber) => (ended ? fiber.resume() : void (waiting = fiber)) };
}

/** Suspends a task until the promise, which must not reject, has resolved. */
export function until(promise: Promise<unknown>): Suspension {
  return { suspend: (fiber) => void promise.then(() => fiber.resume()) };
}

/** Runs tasks side by side until all have ended. */
export function* all(tasks: Iterable<Task<void>>, crash: (error: unknown) => void): Task<void> {
  let running = 0;
  let parent: Resumable | undefined;
  const finish = () => {
    if (--running === 0) parent?.resume();
  };
  for (const task of tasks) {
    running++;
    spawn(task, finish, crash);
  }
  if (running > 0) yield { suspend: (fiber) => void (parent = fiber) };
}
