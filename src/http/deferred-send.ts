// The handlers write their own answers, so that the app's interceptors cannot reshape them. But an
// interceptor may set a header after the handler has returned, so the writing waits for them all.
import type { CallHandler, ExecutionContext, NestInterceptor, Type } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import { defer, lastValueFrom, type Observable } from 'rxjs';

/** By response, while the app's interceptors are running. */
const deferred = new WeakMap<object, { write?: () => void }>();

/** Calls `write` when the app's interceptors have ended: at once, if none is running. */
export function afterInterceptors(response: object, write: () => void): void {
  const waiting = deferred.get(response);
  if (waiting) waiting.write = write;
  else write();
}

class DeferredSendInterceptor implements NestInterceptor {
  constructor(private readonly controllers: readonly Type[]) {}

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    if (!this.controllers.includes(context.getClass())) return next.handle();
    const response = context.switchToHttp().getResponse<object>();
    return defer(async () => {
      const waiting: { write?: () => void } = {};
      deferred.set(response, waiting);
      try {
        await lastValueFrom(next.handle(), { defaultValue: undefined });
      } finally {
        // Also if an interceptor fails after the handler: the client must learn of a stored write.
        deferred.delete(response);
        waiting.write?.();
      }
    });
  }
}

/** Only a global interceptor can enclose the app's, and Nest has no option for going first. */
export function installDeferredSend(config: ApplicationConfig, controllers: readonly Type[]): void {
  const interceptors = config.getGlobalInterceptors();
  if (interceptors.length + config.getGlobalRequestInterceptors().length === 0) return;
  interceptors.unshift(new DeferredSendInterceptor(controllers));
}
