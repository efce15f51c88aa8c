import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect } from '@jest/globals';
import { FlowVerifier } from '../../libs/analysis/src/index.js';

/** A resolver that only describes: module → operation → contract. */
export function catalogOf(modules) {
  const operations = (contracts) =>
    new Map(Object.entries(contracts).map(([name, contract]) => [name, { name, ...contract }]));
  const catalog = new Map(Object.entries(modules).map(([name, each]) => [name, operations(each)]));
  return { resolve() {}, catalog: () => catalog };
}

/** Saves the texts as 0.yaml, 1.yaml and so on, and checks their folder. */
export async function checkFiles(texts, options = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'verify-'));
  try {
    texts.forEach((text, index) => writeFileSync(join(folder, `${index}.yaml`), text));
    const moduleResolver = catalogOf({ m: { o: {} } });
    return await new FlowVerifier({ flows: [folder], moduleResolver, ...options }).check();
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const MARK = /«(.*?)»/g;

/** `«severity code»` marks where a finding must point. There may be no others, `info` aside. */
export async function expectMarked(marked, options = {}) {
  const texts = [marked].flat();
  const expected = texts.flatMap((text, file) =>
    text.split('\n').flatMap((line, index) =>
      [...line.matchAll(MARK)].map((mark) => {
        const column = line.slice(0, mark.index).replaceAll(MARK, '').length + 1;
        return `${file}.yaml:${index + 1}:${column} ${mark[1]}`;
      }),
    ),
  );
  const all = await checkFiles(
    texts.map((text) => text.replaceAll(MARK, '')),
    options,
  );
  const found = all.filter(({ severity }) => severity !== 'info');
  const shown = found.map(
    ({ file, line, column, severity, code }) =>
      `${basename(file)}:${line}:${column} ${severity} ${code}`,
  );
  expect(shown.toSorted()).toEqual(expected.toSorted());
  return found;
}

/** A flow from one line for each step. In it, `CALL` is a call of m.o and `@x` is `'${x}'`. */
export function yaml(head, ...steps) {
  let count = 0;
  const name = head.includes('name:') ? '' : 'name: f\n';
  return `${name}${head}\nsteps:\n${steps.map((step) => `  - { STEP, ${step} }\n`).join('')}`
    .replaceAll('{ CALL', '{ STEP, CALL')
    .replaceAll('STEP', () => `name: s${count++}`)
    .replaceAll('CALL', 'module: m, operation: o')
    .replaceAll(/(?<=[ »[])@([\w.:]+)/g, (_, path) => `'\${${path}}'`);
}

export const DECLARED = 'inputSchema: { properties: { id: {}, ok: {}, list: {} } }';
