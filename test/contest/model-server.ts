import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { afterEach } from '@jest/globals';
import { gate } from '../nest/support.js';

const servers = [];
afterEach(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

function send(response, status, body) {
  response.writeHead(status, { 'content-type': 'application/json', 'retry-after-ms': '0' });
  response.end(JSON.stringify(body));
}

export const text =
  (content, finish_reason = 'stop') =>
  (response) =>
    send(response, 200, {
      choices: [{ index: 0, message: { role: 'assistant', content }, finish_reason }],
      usage: { prompt_tokens: 30, completion_tokens: 12, total_tokens: 42 },
    });
export const verdict = (value) => text(JSON.stringify(value));
export const refusal = (status, message) => (response) =>
  send(response, status, { error: { message } });
export const silence = () => {};

/** An OpenAI-compatible server that gives these replies in turn, and the last from then on. */
export async function modelServer(...replies) {
  const requests = [];
  const [asked, hungUp] = [gate(), gate()];
  const server = createServer(async (request, response) => {
    requests.push(await json(request));
    response.on('close', () => hungUp.open(!response.writableEnded));
    asked.open();
    (replies[requests.length - 1] ?? replies.at(-1))(response);
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  const provider = createOpenAICompatible({
    name: 'local',
    baseURL,
    supportsStructuredOutputs: true,
  });
  return { model: provider('judge'), requests, asked: asked.opened, hungUp: hungUp.opened };
}
