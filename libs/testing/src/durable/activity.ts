import { AsyncLocalStorage } from 'node:async_hooks';
import type { StepCall, StepInvoker } from '../../../core/src/index.js';

interface CallUnderWay {
  readonly name: string;
  readonly call: StepCall;
  sleeps: number;
}

/** Watches the store and the operations, to tell whether anything can happen without the clock. */
export class Activity {
  /** Goes up whenever something begins or ends. */
  changes = 0;
  queries = 0;
  private readonly calls = new Set<CallUnderWay>();
  private readonly current = new AsyncLocalStorage<CallUnderWay>();

  /** An operation that is waiting for something other than the clock. */
  get workingCall(): string | undefined {
    return [...this.calls].find(({ call, sleeps }) => sleeps === 0 && !call.signal.aborted)?.name;
  }

  /** Also watches its parts, such as `store.limits`. */
  watchStore<Store extends object>(store: Store): Store {
    return new Proxy(store, {
      get: (target, key) => {
        const member: unknown = Reflect.get(target, key);
        if (typeof member === 'object' && member !== null) return this.watchStore(member);
        if (typeof member !== 'function') return member;
        return (...parameters: unknown[]) => {
          const answer: unknown = member.apply(target, parameters);
          this.queries++;
          this.follow(answer, () => this.queries--);
          return answer;
        };
      },
    });
  }

  watchInvoker(inner: StepInvoker): StepInvoker {
    return {
      invoke: (module, operation, input, call) => {
        const underWay = { name: `${module}.${operation} (step "${call.path}")`, call, sleeps: 0 };
        const answer = this.current.run(underWay, () =>
          inner.invoke(module, operation, input, call),
        );
        this.calls.add(underWay);
        this.follow(answer, () => this.calls.delete(underWay));
        return answer;
      },
    };
  }

  watchSleep(sleep: Promise<void>): void {
    const caller = this.current.getStore();
    if (caller) caller.sleeps++;
    this.follow(sleep, () => caller && caller.sleeps--);
  }

  close(): void {
    this.current.disable();
  }

  private follow(answer: unknown, onEnd: () => unknown): void {
    const end = () => {
      this.changes++;
      onEnd();
    };
    this.changes++;
    Promise.resolve(answer).then(end, end);
  }
}
