import { Inject, Injectable, Req, Res } from '@nestjs/common';
import { describeValue } from '../../libs/core/src/internal.js';
import type { RunFilter } from '../../libs/durable/src/index.js';
import { RUN_STATUSES } from '../../libs/durable/src/internal.js';
import { RunInspector, type RunView } from '../../libs/inspect/src/internal.js';
import type { RunDetail } from './api.js';
import { afterInterceptors } from './deferred-send.js';
import { openStream, EventStreams } from './event-stream.js';
import { JSON_HEADERS, rawResponse, send, sendJson } from './exchange.js';
import type { HttpRequest, HttpResponse } from './exchange.js';
import { OpenResponses } from './open-responses.js';
import { HTTP_SETTINGS, type HttpSettings } from './options.js';
import { readQuery, wholeNumber } from './parameters.js';
import { logFailure } from './problem.filter.js';
import { invalidRequest } from './problem.js';
import { header, query, Route } from './route.js';
import { readPosition, type StreamPosition } from './stream-position.js';

const DEFAULT_TRACE_LIMIT = 100;
const MAX_TRACE_LIMIT = 1000;
const UNKNOWN = { 404: 'There is no such run' };
const AFTER = query('after', 'integer', 'Begin after the item with this seq');
const NO_ACTIONS = { cancel: false, retry: false, retryCompensation: false, signal: false };

const readTime = (text: string | undefined) =>
  text && /^\d{1,15}$/.test(text) ? Number(text) : text;

@Injectable()
export class BareFlowRunsController {
  constructor(
    @Inject(HTTP_SETTINGS) private readonly settings: HttpSettings,
    @Inject(EventStreams) private readonly streams: EventStreams,
    @Inject(RunInspector) private readonly inspector: RunInspector,
    @Inject(OpenResponses) private readonly open: OpenResponses,
  ) {}

  @Route('GET', 'api/runs', {
    summary: 'List runs, newest first',
    parameters: [
      query('flow', 'string', "The flow's name"),
      query('status', 'string', `Some of ${RUN_STATUSES.join(', ')}, with commas between them`),
      query('from', 'string', 'Created at or after this: epoch milliseconds or ISO 8601'),
      query('to', 'string', 'Created before this'),
      query('limit', 'integer', 'The most runs on the page'),
      query('cursor', 'string', 'The nextCursor of the page before'),
    ],
    responses: { 200: 'runs and nextCursor', 400: 'A filter or the cursor is refused' },
  })
  async list(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const given = readQuery(request, ['flow', 'status', 'from', 'to', 'limit', 'cursor']);
    if (given.flow?.includes('\0'))
      throw invalidRequest('flow', 'flow must not hold a NUL character');
    // Listing checks each of these, and reads a time from text too.
    const filter = {
      flowName: given.flow,
      status: given.status?.split(','),
      from: readTime(given.from),
      to: readTime(given.to),
      limit: wholeNumber('limit', given.limit, 1),
      cursor: given.cursor,
    };
    sendJson(response, 200, await this.inspector.list(filter as RunFilter));
  }

  @Route('GET', 'api/runs/:id', {
    summary: 'Show a run, with a page of its trace',
    parameters: [
      AFTER,
      query('limit', 'integer', 'The most items on the page'),
      query('step', 'string', 'Only this step and those inside it'),
      query('failed', 'boolean', 'Only attempts with an error'),
    ],
    responses: {
      200: 'The run, with its parent, children and generation if it has them. The input and the trace are those of its latest generation',
      ...UNKNOWN,
    },
  })
  async show(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const {
      after,
      limit,
      step,
      failed = 'false',
    } = readQuery(request, ['after', 'limit', 'step', 'failed']);
    if (failed !== 'true' && failed !== 'false') {
      throw invalidRequest(
        'failed',
        `failed must be true or false, but is ${describeValue(failed)}`,
      );
    }
    const page = {
      after: wholeNumber('after', after, 0) ?? 0,
      limit: wholeNumber('limit', limit, 1, MAX_TRACE_LIMIT) ?? DEFAULT_TRACE_LIMIT,
      step,
      failed: failed === 'true',
    };
    const run = await this.inspector.read(request.params.id!, (view) => view.detail(page));
    const can = this.settings.readOnly ? NO_ACTIONS : run.can;
    sendJson(response, 200, { ...run, can } satisfies RunDetail);
  }

  @Route('GET', 'api/runs/:id/export', {
    summary: 'Export a run for replay',
    responses: { 200: 'The recording', ...UNKNOWN },
  })
  async export(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const runId = request.params.id!;
    const recording = await this.inspector.read(runId, (view) => view.recording());
    const file = `run-${runId.replaceAll(/[^\w.-]/g, '_').slice(0, 100)}.json`;
    const headers = { ...JSON_HEADERS, 'content-disposition': `attachment; filename="${file}"` };
    // Not through sendJson, which would add the ignored parameters to the file.
    send(response, 200, headers, JSON.stringify(recording));
  }

  @Route('GET', 'api/runs/:id/events', {
    summary: 'Follow a run',
    parameters: [
      query('after', 'string', 'Begin after the event with this id: SEQ, or GENERATION:SEQ'),
      header('Last-Event-ID', 'Takes the place of after'),
    ],
    produces: 'text/event-stream',
    responses: { 200: 'The events item, status and end', ...UNKNOWN },
  })
  async events(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const lastId = (request.headers['last-event-id'] as string | undefined) || undefined;
    const after = readPosition('Last-Event-ID', lastId) ??
      readPosition('after', readQuery(request, ['after']).after) ?? { generation: 0, seq: 0 };
    const view = await this.inspector.read(request.params.id!, (found) => found);
    const signal = this.open.watch(rawResponse(response));
    this.streams.admit(signal);
    afterInterceptors(response, () => this.stream(view, after, request, response, signal));
  }

  private stream(
    view: RunView,
    after: StreamPosition,
    request: HttpRequest,
    response: HttpResponse,
    signal: AbortSignal,
  ): void {
    if (rawResponse(response).headersSent) return;
    const out = openStream(request, response);
    if (request.method === 'HEAD' || signal.aborted) return void out.end();
    // Ended at once, because the stream may be waiting for a store that does not answer.
    signal.addEventListener('abort', () => out.end());
    // Not awaited, so that an interceptor that limits a handler's time leaves the stream alone.
    void this.streams
      .send(view, after, out, signal)
      .catch((error: unknown) => signal.aborted || logFailure(error))
      .then(() => out.end());
  }
}
