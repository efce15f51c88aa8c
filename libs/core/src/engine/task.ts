/**
 * The interpreter is made of generators rather than async functions. Between two waits it runs
 * synchronously, so the order in which waits end decides everything that a run does, and a
 * journal that repeats this order repeats the run.
 */
export type Task<Value> = Generator<Wait, Value, unknown>;

/** A promise that never rejects, or a function that calls `resume` once, later. */
export type Wait = Promise<unknown> | ((resume: (value?: unknown) => void) => void);

/** Runs `task` up to its first wait, and on from each. `crash` gets what it throws: a bug. */
export function spawn<Value>(
  task: Task<Value>,
  finish: (value: Value) => void,
  crash: (error: unknown) => void,
): void {
  const resume = (value?: unknown): void => {
    try {
      const next = task.next(value);
      if (next.done) finish(next.value);
      else if (typeof next.value === 'function') next.value(resume);
      else next.value.then(resume, crash);
    } catch (error) {
      crash(error);
    }
  };
  resume();
}

/** Runs tasks side by side until all have ended. */
export function* all(tasks: Iterable<Task<void>>, crash: (error: unknown) => void): Task<void> {
  let running = 0;
  let resumeParent: (() => void) | undefined;
  const finish = () => {
    if (--running === 0) resumeParent?.();
  };
  for (const task of tasks) {
    running++;
    spawn(task, finish, crash);
  }
  if (running > 0) yield (resume) => (resumeParent = resume);
}
