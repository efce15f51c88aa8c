import type { ServerResponse } from 'node:http';
import { Injectable } from '@nestjs/common';

/** The responses that stay open for a while. The server could not close while one of them did. */
@Injectable()
export class OpenResponses {
  closing = false;
  readonly #open = new Map<AbortController, ServerResponse>();

  /** The signal is aborted when the client leaves or the app shuts down. */
  watch(response: ServerResponse): AbortSignal {
    if (this.closing || response.destroyed || response.socket?.destroyed)
      return AbortSignal.abort();
    const stop = new AbortController();
    this.#open.set(stop, response);
    response.once('close', () => {
      this.#open.delete(stop);
      stop.abort();
    });
    return stop.signal;
  }

  beforeApplicationShutdown(): void {
    this.closing = true;
    for (const [stop, response] of this.#open) {
      stop.abort();
      // A client that has stopped reading would never take the end.
      if (response.writableLength > 0) response.destroy();
    }
  }
}
