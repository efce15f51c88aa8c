import { stringify } from 'yaml';
import { writeBytes } from '../fixtures.js';
import { observeAnalysis } from '../observe-analysis.js';
import { json, replayOf } from '../observe-calls.js';
import { observeInProcess, START } from '../observe-in-process.js';
import { observeStored, replaysOf } from '../observe-stored.js';
import { generate } from './flows.js';
import { edited, withBadText, withMistakes } from './mistakes.js';
import { makeStore } from './stores.js';

const FLOWS = 300;
const STORES = 10;

async function inProcess(seed) {
  const { signals: _signals, ...run } = generate(seed, { startAt: START });
  const options = {
    ...(seed % 3 === 0 && { cancelGraceMillis: 200 }),
    ...(seed % 40 === 0 && { limits: { maxTraceEntries: 4 } }),
  };
  const given = json({ ...run, options });
  const seen = await observeInProcess(given);
  const replays = [{ report: await replayOf(seen.result, given.flows) }];
  if (seed % 3 === 1 && replays[0].report.matches) {
    const flows = edited(seed, given.flows);
    replays.push({ flows, report: await replayOf(seen.result, flows) });
  }
  return { given, seen, replays };
}

/** The first seeds are the flows that run in process. The later ones have mistakes, and waits. */
async function analysis(seed, commands) {
  const sound = seed <= FLOWS;
  let { flows } = generate(seed, { waits: !sound && seed % 3 === 0, startAt: START });
  if (!sound) flows = withMistakes(seed, flows);
  let files;
  if (seed % (sound ? 5 : 2) === 0) {
    files = flows.map((flow) => stringify(flow, { aliasDuplicateObjects: false }));
    if (!sound && seed % 16 === 0) files[0] = withBadText(seed, files[0]);
  }
  const given = json({ seed, flows, files, strict: seed % 7 === 0 });
  return { given, seen: await observeAnalysis(given, commands) };
}

async function stored(index, folder) {
  const made = await makeStore(index);
  const group = json(made.group);
  writeBytes(folder, group.file, made.bytes);
  const seen = await observeStored(group, made.bytes);
  const replays = {};
  for (const { runId, flows } of group.runs) replays[runId] = await replaysOf(seen[runId], flows);
  return { group, seen, replays };
}

export async function record(folder, commands) {
  async function write(name, count, make) {
    const cases = [];
    for (let seed = 1; seed <= count; seed++) cases.push(await make(seed));
    writeBytes(folder, `${name}.json`, JSON.stringify(cases));
  }
  await write('in-process', FLOWS, inProcess);
  await write('analysis', 2 * FLOWS, (seed) => analysis(seed, commands));
  await write('stored', STORES, (index) => stored(index, folder));
}
