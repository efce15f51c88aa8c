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

/** Drives one task. A run has one for its main line, and one for each concurrent branch. */
class Fiber<Value> implements Resumable {
  private running = false;
  private ready = false;
  private value: unknown;

  constructor(
    private readonly task: Task<Value>,
    private readonly finish: (value: Value) => void,
    private readonly crash: (error: unknown) => void,
  ) {}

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
        if (next.done) this.finish(next.value);
        else next.value.suspend(this);
      }
    } catch (error) {
      this.crash(error);
    }
    this.running = false;
  }
}

/** Runs `task` up to its first suspension, and on from each. `crash` gets what it throws: a bug. */
export function spawn<Value>(
  task: Task<Value>,
  finish: (value: Value) => void,
  crash: (error: unknown) => void,
): void {
  new Fiber(task, finish, crash).resume();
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
