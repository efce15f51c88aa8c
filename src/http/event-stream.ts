import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { hasEnded } from '../../libs/durable/src/internal.js';
import type { RunView } from '../../libs/inspect/src/internal.js';
import type { RunStreamEvents } from './api.js';
import {
  rawRequest,
  rawResponse,
  SAFETY_HEADERS,
  type HttpRequest,
  type HttpResponse,
} from './exchange.js';
import { HTTP_SETTINGS, type HttpSettings } from './options.js';
import { ProblemException } from './problem.js';
import { formatPosition, type StreamPosition } from './stream-position.js';

const MAX_ITEMS_PER_READ = 100;

export function openStream(request: HttpRequest, response: HttpResponse): ServerResponse {
  const raw = rawResponse(response);
  const headers = response.getHeaders();
  response.hijack?.();
  raw.writeHead(200, {
    ...headers,
    ...SAFETY_HEADERS,
    'content-type': 'text/event-stream; charset=utf-8',
    // Compression and proxies would hold events back.
    'cache-control': 'no-store, no-transform',
    'x-accel-buffering': 'no',
    ...(rawRequest(request).httpVersionMajor === 1 && { connection: 'close' }),
  });
  return raw;
}

/** Sends runs' journals to their readers. */
@Injectable()
export class EventStreams {
  #open = 0;
  /** All streams wait for the same moment, so that the store gets their reads as one. */
  #nextPoll: Promise<void> | undefined;

  constructor(@Inject(HTTP_SETTINGS) private readonly settings: HttpSettings) {}

  /** Takes one of the `maxStreams` places, until `closed` is aborted. */
  admit(closed: AbortSignal): void {
    const { maxStreams } = this.settings;
    if (this.#open >= maxStreams) {
      const text = `${maxStreams} event streams are open, which is the most that maxStreams allows`;
      throw new ProblemException(503, 'TOO_MANY_STREAMS', text);
    }
    if (closed.aborted) return;
    this.#open++;
    closed.addEventListener('abort', () => this.#open--);
  }

  /** Sends a run's journal from `after` on, until the run ends. A slow client slows the reading. */
  async send(
    view: RunView,
    after: StreamPosition,
    out: ServerResponse,
    signal: AbortSignal,
  ): Promise<void> {
    let wroteAt = performance.now();
    const write = async (text: string) => {
      signal.throwIfAborted();
      if (!out.write(text)) await once(out, 'drain', { signal });
      wroteAt = performance.now();
    };
    const emit = <Name extends keyof RunStreamEvents>(
      name: Name,
      data: RunStreamEvents[Name],
      id?: string,
    ) =>
      write(
        `${id === undefined ? '' : `id: ${id}\n`}event: ${name}\ndata: ${JSON.stringify(data)}\n\n`,
      );

    let { generation, seq } = after;
    let lastStatus = '';
    const emitStatus = async (info: RunStreamEvents['status']) => {
      const status = JSON.stringify(info);
      if (status !== lastStatus) await emit('status', info);
      lastStatus = status;
    };

    while (!signal.aborted) {
      const { info, isNew, items, next } = await view.read(() => {
        const info = view.info();
        const isNew = (info.generation ?? 0) !== generation;
        return {
          info,
          isNew,
          ...view.trace({ after: isNew ? 0 : seq, limit: MAX_ITEMS_PER_READ }),
        };
      });
      if (isNew) {
        [generation, seq] = [info.generation ?? 0, 0];
        // First, so that the client knows which generation the items belong to.
        await emitStatus(info);
      }
      for (const item of items) {
        ({ seq } = item);
        await emit('item', item, formatPosition({ generation, seq }));
      }
      if (next !== null) continue;

      await emitStatus(info);
      if (hasEnded(info.status)) return emit('end', info);
      await this.#untilPoll();
      if (performance.now() - wroteAt >= this.settings.keepAliveMillis) {
        await write(': keep-alive\n\n');
      }
    }
  }

  #untilPoll(): Promise<void> {
    return (this.#nextPoll ??= sleep(this.settings.pollMillis, undefined, { ref: false }).then(
      () => (this.#nextPoll = undefined),
    ));
  }
}
