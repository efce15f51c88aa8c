import { parseArgs } from 'node:util';
import { CASES } from './cases/index.js';
import type { Case } from './harness/case.js';

export interface Options {
  readonly cases: readonly Case[];
  readonly rounds: number;
  readonly quick: boolean;
  readonly oursOnly: boolean;
  readonly profile: boolean;
  readonly build: boolean;
  readonly json: string | undefined;
}

const FLAG = { type: 'boolean', default: false } as const;
const TEXT = { type: 'string' } as const;

function findCase(name: string): Case {
  const found = CASES.find((each) => each.name === name);
  if (found) return found;
  const names = CASES.map((each) => each.name).join(', ');
  throw new Error(`There is no case ${JSON.stringify(name)}. The cases are ${names}`);
}

export function readOptions(args: string[]): Options {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      rounds: TEXT,
      json: TEXT,
      quick: FLAG,
      profile: FLAG,
      'ours-only': FLAG,
      'no-build': FLAG,
    },
  });
  const { quick, profile, json, rounds = quick ? '1' : '5' } = values;
  if (!/^[1-9]\d*$/.test(rounds)) {
    throw new Error(`--rounds must be a whole number from 1, but is ${JSON.stringify(rounds)}`);
  }
  return {
    cases: positionals.length > 0 ? [...new Set(positionals)].map(findCase) : CASES,
    rounds: Number(rounds),
    quick,
    oursOnly: values['ours-only'],
    profile,
    build: !values['no-build'],
    json,
  };
}
