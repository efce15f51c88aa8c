import type { Settings } from '../../core/src/internal.js';
import type { StepInvoker } from '../../core/src/index.js';

/** A Nest application or testing module, as far as this library needs to know one. */
export interface TestApp {
  get(token: never): unknown;
  init(): Promise<unknown>;
  close(): Promise<unknown>;
}

export const isApp = (value: unknown): value is TestApp =>
  ['get', 'init', 'close'].every(
    (method) => typeof (value as Record<string, unknown> | undefined)?.[method] === 'function',
  );

export function provided<Value>(app: TestApp, token: { prototype: Value }, from: string): Value {
  try {
    return app.get(token as never) as Value;
  } catch (cause) {
    throw new Error(`The app must import ${from}`, { cause });
  }
}

/** Puts an invoker around an engine's own. The engine looks its invoker up for each call. */
export function wrapInvoker(settings: Settings, wrap: (inner: StepInvoker) => StepInvoker): void {
  Object.assign(settings, { invoker: wrap(settings.invoker), invokeDirect: undefined });
}
