import { Inject, Injectable, Req, Res } from '@nestjs/common';
import { FlowRuns } from '../../libs/durable/src/index.js';
import { bodyOf } from './body.js';
import { sendJson, type HttpRequest, type HttpResponse } from './exchange.js';
import { HTTP_SETTINGS, type HttpSettings } from './options.js';
import { idempotencyKey, readQuery } from './parameters.js';
import { header, query, Route } from './route.js';

const answers = (conflict: string) => ({
  202: 'The request is stored: the runId',
  404: 'There is no such run',
  409: conflict,
});

@Injectable()
export class BareFlowActionsController {
  constructor(
    @Inject(HTTP_SETTINGS) private readonly settings: HttpSettings,
    @Inject(FlowRuns) private readonly runs: FlowRuns,
  ) {}

  @Route('POST', 'api/runs/:id/cancel', {
    summary: 'Cancel a run',
    responses: answers('It has ended'),
  })
  cancel(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return this.act(request, response, (runId) => this.runs.cancel(runId));
  }

  @Route('POST', 'api/runs/:id/retry', {
    summary: 'Continue a failed or parked run',
    responses: answers('It cannot be continued'),
  })
  retry(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return this.act(request, response, (runId) => this.runs.retry(runId));
  }

  @Route('POST', 'api/runs/:id/retry-compensation', {
    summary: 'Try the failed compensations of a run again',
    responses: answers('It has none, or has not ended'),
  })
  retryCompensation(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return this.act(request, response, (runId) => this.runs.retryCompensation(runId));
  }

  @Route('POST', 'api/runs/:id/signals/:name', {
    summary: 'Send a signal to a run',
    body: "The signal's payload",
    parameters: [
      query('key', 'string', 'Matches the key of a waitFor'),
      header('Idempotency-Key', 'A signal that is sent again with this key counts once'),
    ],
    responses: {
      ...answers('It has ended'),
      400: "The flow's signals refuse the name or the payload",
    },
  })
  signal(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const options = { id: idempotencyKey(request), key: readQuery(request, ['key']).key };
    return this.act(request, response, (runId, payload) =>
      this.runs.signal(runId, request.params.name!, payload, options),
    );
  }

  private async act(
    request: HttpRequest,
    response: HttpResponse,
    action: (runId: string, body: object | undefined) => Promise<void>,
  ): Promise<void> {
    const runId = request.params.id!;
    await action(runId, await bodyOf(request, this.settings.maxBodyBytes));
    sendJson(response, 202, { runId });
  }
}
