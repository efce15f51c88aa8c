import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { ContestModule, ContestOrchestrator } from 'bareflow/contest';
import { parse } from 'yaml';
import { boot } from '../nest/support.js';
import { modelServer, verdict } from './model-server.js';
import { stepModule } from './support.js';

const page = readFileSync(new URL('../../docs/contests.md', import.meta.url), 'utf8');
const [contest, team, steps] = Array.from(page.matchAll(/^```yaml\n(.*?)^```$/gms), ([, yaml]) =>
  parse(yaml),
);

test("the page's contest, team and step work together", async () => {
  const { model } = await modelServer(verdict({ score: 96, feedback: '' }));
  const { app, run } = await boot(
    {
      flows: [
        team,
        { ...team, name: 'draft-short' },
        { name: 'reply', steps, output: { reply: '${reply}' } },
      ],
    },
    {
      imports: [ContestModule.forRoot({ contests: [contest], models: { judge: model } })],
      providers: [
        stepModule('replies', { draft: ({ task }) => ({ text: `Re: ${task}` }) }),
        stepModule('checks', { format: () => ({ score: 100 }) }),
      ],
    },
  );
  expect((await app.get(ContestOrchestrator).execute('best-reply', 'Hi')).bestScore).toBe(97);
  expect(await run('reply', { question: 'Where?' })).toEqual({ reply: 'Re: Where?' });
});
