import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FlowVerifier } from 'bareflow/runtime';
import { z } from 'zod';
import { json } from './observe-calls.js';

const any = z.unknown().optional();
const operations = [
  { name: 'work' },
  {
    name: 'undo',
    input: z.strictObject({ value: z.number(), card: any }),
  },
  {
    name: 'count',
    input: z.object({ round: any, rounds: z.number() }),
    output: z.object({ round: z.number().nullable(), more: z.boolean() }),
  },
];
const catalog = new Map([['world', new Map(operations.map((each) => [each.name, each]))]]);
const moduleResolver = { resolve: () => undefined, catalog: () => catalog };

const findingsOf = (flows, strict) => new FlowVerifier({ flows, moduleResolver, strict }).check();

async function printed(command) {
  try {
    return (await command()).text.split('\n');
  } catch (error) {
    return { refused: error.message.split('\n') };
  }
}

/**
 * What the verifier finds in `flows`, and in `files` (YAML texts) if there are any. For those, also
 * what `bareflow graph` and `bareflow types` print. No entry point exports these two commands.
 */
export async function observeAnalysis({ flows, files, strict }, { graph, types }) {
  const findings = json(await findingsOf(flows, strict));
  if (!files) return { findings };

  const folder = mkdtempSync(join(tmpdir(), 'bareflow-release-'));
  try {
    const paths = files.map((_, index) => join(folder, `${index}.yaml`));
    files.forEach((text, index) => writeFileSync(paths[index], text));
    const seen = {
      findings,
      findingsInFiles: await findingsOf(paths, strict),
      graph: await printed(() => graph(paths[0])),
      types: await printed(() => types(paths, {})),
    };
    return JSON.parse(JSON.stringify(seen).replaceAll(`${folder}/`, ''));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
