import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Case, Row } from './harness/case.js';
import { ContenderProcess } from './harness/contender-process.js';
import { describeMachine } from './harness/machine.js';
import { toMarkdown } from './harness/report.js';
import { playRounds, seriesOf, type Samples } from './harness/rounds.js';
import { Site } from './harness/site.js';
import type { Options } from './options.js';

const PROFILES = '.data/bench';

async function measure(subject: Case, site: Site, options: Options): Promise<Samples> {
  const entrants = (await subject.entrants(site)).filter(({ peer }) => !(peer && options.oursOnly));
  const players = entrants.map((entrant) => new ContenderProcess(entrant));
  try {
    await Promise.all(players.map((player) => player.start()));
    if (!subject.once) await playRounds(players, options.quick ? 1 : (subject.warmUpRounds ?? 2));
    const profiled = players.filter(({ entrant }) => options.profile && !entrant.peer);
    for (const player of profiled) await player.startProfile();
    const samples = await playRounds(players, subject.once ? 1 : options.rounds);
    for (const player of profiled) {
      const file = resolve(PROFILES, `${subject.name}.${player.name}.cpuprofile`);
      save(file, await player.stopProfile());
      console.error(`  ${file}`);
    }
    await Promise.all(players.map((player) => player.close()));
    return samples;
  } finally {
    for (const player of players) player.kill();
  }
}

function save(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** Says whether every case ran with the right results. */
export async function benchmark(options: Options): Promise<boolean> {
  const site = new Site(options.quick);
  const results: { name: string; rows: Row[]; samples: Samples }[] = [];
  const failed: string[] = [];
  try {
    for (const subject of options.cases) {
      const { name } = subject;
      const began = performance.now();
      console.error(`${name}…`);
      try {
        const samples = await measure(subject, site, options);
        results.push({ name, rows: subject.rows(seriesOf(samples)), samples });
        console.error(`  ${Math.round((performance.now() - began) / 1000)} s`);
      } catch (error) {
        failed.push(name);
        console.error(`  FAILED: ${(error as Error).message}`);
      }
    }
  } finally {
    await site.close();
  }

  const machine = describeMachine(site.servers);
  const { rounds, quick, profile } = options;
  const paragraphs = [
    toMarkdown(results.flatMap(({ rows }) => rows)),
    `Medians of ${rounds} round${rounds > 1 ? 's' : ''}, with the lowest and highest in brackets. ${machine}.`,
    quick &&
      'With --quick the sizes are tiny, whatever the rows say, and the figures mean nothing.',
    profile && 'The profiler slowed our side.',
    failed.length > 0 && `FAILED: ${failed.join(', ')}`,
  ];
  console.log(`\n${paragraphs.filter(Boolean).join('\n\n')}`);
  if (options.json) {
    save(
      options.json,
      JSON.stringify({ machine, rounds, quick, profile, failed, results }, null, 2),
    );
  }
  return failed.length === 0;
}
