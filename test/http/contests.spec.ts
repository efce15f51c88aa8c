import { describe, expect, it } from '@jest/globals';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { serveContests } from './contest-app.js';
import { fastifyAdapter, PLATFORMS, serve } from './support.js';

const PATHS = ['contests', 'contests/{name}', 'contests/{name}/executions/{id}'];
const fill = (path) => path.replace('{name}', 'packing').replace('{id}', 'e');
const documented = (app) =>
  Object.keys(SwaggerModule.createDocument(app, new DocumentBuilder().build()).paths).filter(
    (path) => path.includes('contests'),
  );

describe.each(PLATFORMS)('contests on %s', (platform) => {
  const start = async (setup = {}) =>
    serveContests({ ...setup, adapter: platform === 'fastify' && (await fastifyAdapter({})) });

  it('has no routes in an app without ContestModule', async () => {
    const { app, get } = await serve(platform);
    for (const path of PATHS) expect((await get(fill(path))).status).toBe(404);
    expect((await get('meta')).body).toEqual({ readOnly: false });
    expect(documented(app)).toEqual([]);
  });

  it('shows the leader board, and pages executions and rounds', async () => {
    const { app, get, execute } = await start();
    const ids = [];
    for (let n = 0; n < 3; n++) ids.push((await execute()).executionId);
    expect(documented(app)).toEqual(PATHS.map((path) => `/bareflow/api/${path}`));
    expect((await get('meta')).body).toEqual({ readOnly: false, contests: true });
    expect((await get('contests')).body).toMatchObject({
      saves: true,
      contests: [{ contest: 'a/b %2F' }, { contest: 'packing' }],
    });

    const first = (await get('contests/packing?limit=2')).body;
    expect(first.rankings[0]).toMatchObject({ rank: 1, teamId: 'best', round: 2, score: 80 });
    expect(first.rankings[0]).not.toHaveProperty('submission');
    expect(first.performance[0]).toMatchObject({ teamId: 'best', wins: 3, usage: { fits: 360 } });
    const second = (await get(`contests/packing?limit=2&cursor=${first.nextCursor}`)).body;
    const listed = [...first.executions, ...second.executions].map((each) => each.executionId);
    expect([listed.toSorted(), second.nextCursor]).toEqual([ids.toSorted(), null]);

    const path = `contests/packing/executions/${ids[0]}`;
    const { rankings, rounds, nextOffset } = (await get(`${path}?limit=8`)).body;
    expect(rankings.map(({ teamId }) => teamId)).toEqual(['best', 'first', 'one']);
    expect([rounds.length, nextOffset]).toEqual([8, 8]);
    expect((await get(`${path}?limit=1&offset=8`)).body).toMatchObject({
      nextOffset: null,
      rounds: [{ teamId: 'one', round: 3, submission: { boxes: 7 }, score: 53.75 }],
    });
  });

  it('answers a mistake with a problem document', async () => {
    const { get } = await start();
    for (const [path, status, code, detail] of [
      ['pakcing', 404, 'CONTEST_NOT_FOUND', 'Did you mean "packing"?'],
      ['nope/executions/e', 404, 'CONTEST_NOT_FOUND', '"nope"'],
      ['packing/executions/a%00b', 404, 'EXECUTION_NOT_FOUND', 'No round'],
      ['packing?limit=201', 400, 'INVALID_INPUT', 'from 1 to 200'],
      ['packing?cursor=x', 400, 'INVALID_INPUT', 'nextCursor'],
      [`packing?cursor=${btoa('["1", 22]')}`, 400, 'INVALID_INPUT', 'nextCursor'],
      ['packing/executions/e?offset=-1', 400, 'INVALID_INPUT', '0 or more'],
    ]) {
      expect(await get(`contests/${path}`)).toMatchObject({
        status,
        type: expect.stringContaining('application/problem+json'),
        body: { code, detail: expect.stringContaining(detail) },
      });
    }
    expect((await get('contests/packing/executions/e?offset=999999999999999')).status).toBe(404);
  });

  it('is behind the guards', async () => {
    const canActivate = (context) => context.switchToHttp().getRequest().headers.staff === 'yes';
    const { get } = await start({ http: { guards: [{ canActivate }] } });
    for (const path of PATHS) expect((await get(fill(path))).status).toBe(403);
    expect((await get('contests', { staff: 'yes' })).status).toBe(200);
  });

  it('says when nothing is saved', async () => {
    const { get, execute } = await start({ saves: false });
    const { executionId } = await execute();
    expect((await get('contests/packing')).body).toMatchObject({ saves: false, rankings: [] });
    expect((await get(`contests/packing/executions/${executionId}`)).body).toMatchObject({
      status: 404,
      detail: expect.stringContaining('has no store'),
    });
  });
});
