import { Get, Inject, Injectable, Req, Res, type Type } from '@nestjs/common';
import { send, type HttpRequest, type HttpResponse } from './exchange.js';
import { HTTP_SETTINGS, type HttpSettings } from './options.js';
import { splitUrl } from './parameters.js';
import { ProblemException } from './problem.js';
import { Undocumented } from './route.js';

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "img-src 'self' data:",
  "font-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

const notFound = (more = '') =>
  new ProblemException(404, 'NOT_FOUND', `There is nothing at this address${more}`);

async function sendFile(response: HttpResponse, name: string): Promise<void> {
  const { CONSOLE_FILES } = await import('./console-files.generated.js');
  if (!Object.hasOwn(CONSOLE_FILES, name)) throw notFound();
  const { type, text } = CONSOLE_FILES[name]!;
  send(
    response,
    200,
    { 'content-type': type, 'content-security-policy': CONTENT_SECURITY_POLICY },
    text,
  );
}

/** A new class for each module, because `routeTrailingSlash` changes it to suit the app's platform. */
export function consoleController(): Type {
  @Injectable()
  @Undocumented()
  class BareFlowConsoleController {
    constructor(@Inject(HTTP_SETTINGS) private readonly settings: HttpSettings) {}

    @Get()
    async page(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
      if (request.params['*']) {
        throw notFound(". An id or name in it may be longer than Fastify's maxParamLength");
      }
      const { path, search } = splitUrl(request);
      if (path.endsWith('/')) return sendFile(response, 'index.html');
      // The page's own URLs are relative, and so is this one: a proxy may add to the path.
      const location = `./${this.settings.path.split('/').at(-1)}/${search}`;
      return send(response, 302, { location, 'content-type': 'text/plain; charset=utf-8' }, '');
    }

    @Get('assets/:file')
    asset(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
      return sendFile(response, `assets/${request.params.file}`);
    }
  }
  return BareFlowConsoleController;
}

/** Nest drops a route's trailing slash, and on Fastify only a wildcard then matches `path/`. */
export function routeTrailingSlash({ prototype }: Type): void {
  const page = Object.getOwnPropertyDescriptor(prototype, 'page')!;
  Get(['', '*'])(prototype as object, 'page', page);
}
