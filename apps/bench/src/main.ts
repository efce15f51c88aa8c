import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Case, ReportRow } from './harness/case.js';
import { ContenderProcess } from './harness/contender-process.js';
import { describeMachine } from './harness/machine.js';
import { toMarkdown } from './harness/report.js';
import { runRounds, seriesOf, type Samples } from './harness/rounds.js';
import { Environment } from './harness/environment.js';
import type { Options } from './options.js';

const PROFILES = '.data/bench';

async function measure(
  subject: Case,
  environment: Environment,
  options: Options,
): Promise<Samples> {
  const specs = (await subject.contenders(environment)).filter(
    ({ peer }) => !(peer && options.oursOnly),
  );
  const processes = specs.map((spec) => new ContenderProcess(spec));
  try {
    await Promise.all(processes.map((each) => each.start()));
    const { once, warmUpRounds = 2, turnsPerRound } = subject;
    if (!once) await runRounds(processes, options.quick ? 1 : warmUpRounds, turnsPerRound);
    const profiled = processes.filter(({ spec }) => options.profile && !spec.peer);
    for (const each of profiled) await each.startProfile();
    const samples = await runRounds(processes, once ? 1 : options.rounds, turnsPerRound);
    for (const each of profiled) {
      const file = resolve(PROFILES, `${subject.name}.${each.name}.cpuprofile`);
      save(file, await each.stopProfile());
      console.error(`  ${file}`);
    }
    await Promise.all(processes.map((each) => each.close()));
    return samples;
  } finally {
    for (const each of processes) each.kill();
  }
}

function save(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** Says whether every case ran with the right results. */
export async function benchmark(options: Options): Promise<boolean> {
  const environment = new Environment(options.quick);
  const results: { name: string; rows: ReportRow[]; samples: Samples }[] = [];
  const failed: string[] = [];
  try {
    for (const subject of options.cases) {
      const { name } = subject;
      const began = performance.now();
      console.error(`${name}…`);
      try {
        const samples = await measure(subject, environment, options);
        results.push({ name, rows: subject.rows(seriesOf(samples)), samples });
        console.error(`  ${Math.round((performance.now() - began) / 1000)} s`);
      } catch (error) {
        failed.push(name);
        console.error(`  FAILED: ${(error as Error).message}`);
      }
    }
  } finally {
    await environment.close();
  }

  const machine = describeMachine(environment.servers);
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
